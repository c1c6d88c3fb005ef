#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/regression/night.hpp"
#include "analysis/regression/rows.hpp"
#include "analysis/scaling/time_parts.hpp"

namespace headroom {

/// So many earlier nights tell what is usual.
inline constexpr std::size_t nights_for_unwatched = 20;

/// The functions and metrics of `night` that differ beyond doubt from those of the `earlier` measurements,
/// the largest change first. Of a caller and a callee that changed together, only the callee is listed.
/// `runs` are the night's, in its store.
std::vector<UnwatchedRow> unwatched_changes(const std::string& series, const GroupTiming& night,
                                            const RunGroup& runs, std::span<const GroupTiming* const> earlier,
                                            const std::vector<Watch>& watches);

/// A sentence for each.
std::string unwatched_text(const std::vector<UnwatchedRow>& changes);

}  // namespace headroom
