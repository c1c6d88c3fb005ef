#include "analysis/hotspots/weighted_stacks.hpp"

#include <set>

namespace headroom {

std::vector<WeightedStack> weighted_stacks(const SampledRun& run) {
  std::vector<WeightedStack> stacks;
  std::map<CodeAddress, double> stack_period_of_leaf;
  double stack_count = 0;
  for (const auto& [callers, leaves] : run.stacks) {
    for (const auto& [leaf, weight] : leaves) {
      stacks.push_back({&callers, leaf, static_cast<double>(weight.period)});
      stack_period_of_leaf[leaf] += static_cast<double>(weight.period);
      stack_count += static_cast<double>(weight.samples);
    }
  }
  if (run.facts->stack_source != StackSource::unwound_sparsely) return stacks;

  constexpr double fewest_expected_stacks = 5;
  const auto total = static_cast<double>(run.total().period);
  std::map<CodeAddress, double> factor_of_leaf;
  double pooled_self = total;
  double pooled_stack_period = 0;
  for (const auto& [leaf, stack_period] : stack_period_of_leaf) {
    const auto self = static_cast<double>(run.functions.at(leaf).self().period);
    if (stack_period > 0 && self * stack_count >= fewest_expected_stacks * total) {
      factor_of_leaf[leaf] = self / stack_period;
      pooled_self -= self;
    } else {
      pooled_stack_period += stack_period;
    }
  }
  const double pooled_factor = pooled_stack_period > 0 ? pooled_self / pooled_stack_period : 0;
  for (WeightedStack& stack : stacks) {
    const auto found = factor_of_leaf.find(stack.leaf);
    stack.period *= found == factor_of_leaf.end() ? pooled_factor : found->second;
  }
  return stacks;
}

std::map<CodeAddress, double> callee_periods(const std::vector<WeightedStack>& stacks) {
  std::map<CodeAddress, double> periods;
  for (const WeightedStack& stack : stacks) {
    std::set<CodeAddress> counted{stack.leaf};
    for (const CallSite& site : *stack.callers) {
      if (counted.insert(site.function).second) periods[site.function] += stack.period;
    }
  }
  return periods;
}

}  // namespace headroom
