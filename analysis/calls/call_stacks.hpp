#pragma once

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

// From the stacks that were sampled to a run's call tree.
//
// A recording may sample addresses densely and stacks sparsely. A function's exclusive time comes from the
// dense series, and is split among its callers as its stacks are. So a stack's time is its period times a
// scale of the function that it ends in. Where every sample has a stack, the scale is 1.

namespace headroom {

/// Once a run is merged: finishes its trees, and gives its functions their scales and their time in callees.
void weigh_stacks(SampledRun& run);

/// By node of SampledRun::stacks, the samples whose stacks end in that function, at any of its instructions.
std::vector<CallValues> stack_values(const CallTree& stacks);

/// The call tree with names. Each sampled frame is followed by the loops and the inlined functions that lie
/// around its address. Each function has its exact exclusive time: one that ends no stack gets a path of its
/// own.
CallTree named_call_tree(const SampledRun& run, const InspectedCode& code);

/// The functions with time in them or in their callees, or with blocked time.
std::vector<FunctionProfile> sampled_functions(const SampledRun& run, const InspectedCode& code);

/// The share of the unwound stacks that stop before their outermost function.
double truncated_stacks_pct(const SampledRun& run);

}  // namespace headroom
