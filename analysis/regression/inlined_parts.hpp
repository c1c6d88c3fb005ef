#pragma once

#include <string>
#include <vector>

#include "analysis/calls/rows.hpp"
#include "analysis/regression/sampling_noise.hpp"

// A function that the compiler inlined has no symbol, so its time counts as that of its host. As a cause, it
// is named itself.

namespace headroom {

/// One row of `lines` for each of the user's functions and each host that it is inlined in: its hottest line,
/// with the time of all. The 200 largest.
std::vector<LineRow> inlined_lines(const Tables& tables, const std::string& run);

/// Gives each inlined function whose time changed, unlike that of its host, a part of its own. The parts
/// still add up, and `other` stays last.
void split_off_inlined(std::vector<TimePart>& parts, const RunGroup& before, const RunGroup& after,
                       const SamplingNoise& noise);

/// The name of the part, after that of the inlined function if it is a loop of one.
std::string innermost_name(const TimePart& part);

}  // namespace headroom
