#pragma once

#include <vector>

#include "analysis/calls/weighted_stacks.hpp"
#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// Fills the profile's frames and stacks. Each sampled frame is followed by the loops and the inlined
/// functions that lie around its address. Each function has its exact self time: one that is the leaf of no
/// stack gets a stack of its own.
void add_call_stacks(const SampledRun& run, const InspectedCode& code,
                     const std::vector<WeightedStack>& stacks, Profile& profile);

}  // namespace headroom
