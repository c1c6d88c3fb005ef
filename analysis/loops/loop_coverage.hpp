#pragma once

#include <vector>

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

FunctionPlace place_of(const SampledRun& run, const InspectedCode& code, const CodeAddress& function);

/// The loops with time in them, in their children or in their callees.
std::vector<LoopProfile> cover_loops(const SampledRun& run, const InspectedCode& code);

}  // namespace headroom
