#pragma once

#include <vector>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// Points into the run that it was made from.
struct WeightedStack {
  const std::vector<CallSite>* callers = nullptr;
  CodeAddress leaf;
  const StackWeight* sampled = nullptr;
  double period = 0;  ///< of the event that weighs the profile
  /// The same without sharing among small functions: right for its leaf, but the sum lacks the functions that
  /// have no stack.
  double unshared_period = 0;
};

/// The run's stacks, weighted so that they add up to its sampled time; none if it has none.
///
/// Where every sample has a stack, these are the samples' own periods. Where stacks are a sparser series,
/// each function's self time, which the dense series measures well, is spread over the stacks that end in it.
/// Functions too small to expect five stacks share theirs with the others of their module, and small
/// modules with each other.
std::vector<WeightedStack> weighted_stacks(const SampledRun& run);

/// Each function's time in its callees: that of the stacks on which it is a caller but not the leaf.
std::map<CodeAddress, double> callee_periods(const std::vector<WeightedStack>& stacks);

}  // namespace headroom
