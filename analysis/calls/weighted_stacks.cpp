#include "analysis/calls/weighted_stacks.hpp"

#include <set>

namespace headroom {

namespace {

/// Functions whose self time is spread over the same stacks.
struct Stratum {
  double self = 0;
  double stack_period = 0;
};

}  // namespace

std::vector<WeightedStack> weighted_stacks(const SampledRun& run) {
  std::vector<WeightedStack> stacks;
  std::map<CodeAddress, double> stack_period_of_leaf;
  double stack_count = 0;
  for (const auto& [callers, leaves] : run.stacks) {
    for (const auto& [leaf, weight] : leaves) {
      if (weight.all.period == 0) continue;
      const auto period = static_cast<double>(weight.all.period);
      stacks.push_back({&callers, leaf, &weight, period, period});
      stack_period_of_leaf[leaf] += stacks.back().period;
      stack_count += static_cast<double>(weight.all.samples);
    }
  }
  if (run.facts->stack_source != StackSource::unwound_sparsely) return stacks;

  constexpr double fewest_expected_stacks = 5;
  const double smallest_self = fewest_expected_stacks / stack_count * static_cast<double>(run.total().period);
  std::map<CodeAddress, Stratum> of_function;
  std::map<ModuleId, Stratum> of_module;
  Stratum rest;
  const auto stands_alone = [&](const Stratum& stratum) {
    return stratum.stack_period > 0 && stratum.self >= smallest_self;
  };
  const auto join = [](Stratum& into, const Stratum& small) {
    into = {into.self + small.self, into.stack_period + small.stack_period};
  };
  for (const auto& [key, function] : run.functions) {
    const Stratum& own =
        of_function[key] = {static_cast<double>(function.self().period), stack_period_of_leaf[key]};
    if (!stands_alone(own)) join(of_module[key.module], own);
  }
  for (const auto& [module, stratum] : of_module) {
    if (!stands_alone(stratum)) join(rest, stratum);
  }
  for (WeightedStack& stack : stacks) {
    const Stratum& stratum = stands_alone(of_function[stack.leaf])        ? of_function[stack.leaf]
                             : stands_alone(of_module[stack.leaf.module]) ? of_module[stack.leaf.module]
                                                                          : rest;
    stack.unshared_period *= of_function[stack.leaf].self / of_function[stack.leaf].stack_period;
    stack.period *= stratum.self / stratum.stack_period;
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
