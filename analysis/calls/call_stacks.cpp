#include "analysis/calls/call_stacks.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/loops/loop_coverage.hpp"

namespace headroom {
namespace {

using NodeId = CallTree::NodeId;

/// Functions whose exclusive time is spread over the same stacks.
struct Stratum {
  double exclusive = 0;
  double stack_period = 0;

  double scale() const { return stack_period > 0 ? exclusive / stack_period : 0; }
  void add(const Stratum& other) { *this = {exclusive + other.exclusive, stack_period + other.stack_period}; }
};

/// Functions too small to expect five stacks share theirs with the others of their module, and small modules
/// with each other.
void scale_sparse_stacks(SampledRun& run, const std::vector<CallValues>& values) {
  std::map<CodeAddress, Stratum> of_function;
  double stack_count = 0;
  for (NodeId node = 1; node < run.stacks.size(); ++node) {
    if (values[node].time() == 0) continue;
    of_function[run.stacks.frame_of(node).code].stack_period += values[node].time();
    stack_count += values[node][CallMetric::samples];
  }
  constexpr double fewest_expected_stacks = 5;
  const double smallest = fewest_expected_stacks / stack_count * static_cast<double>(run.total().period);
  const auto stands_alone = [&](const Stratum& stratum) {
    return stratum.stack_period > 0 && stratum.exclusive >= smallest;
  };
  std::map<ModuleId, Stratum> of_module;
  for (const auto& [key, function] : run.functions) {
    of_function[key].exclusive = static_cast<double>(function.self().period);
    if (!stands_alone(of_function[key])) of_module[key.module].add(of_function[key]);
  }
  Stratum rest;
  for (const auto& [module, stratum] : of_module) {
    if (!stands_alone(stratum)) rest.add(stratum);
  }
  for (auto& [key, function] : run.functions) {
    const Stratum& own = of_function[key];
    const Stratum& module = of_module[key.module];
    function.stack_scale = own.scale();
    function.shared_stack_scale = (stands_alone(own) ? own : stands_alone(module) ? module : rest).scale();
  }
}

class CallTreeNamer {
 public:
  CallTreeNamer(const SampledRun& run, const InspectedCode& code)
      : run_(run), stacks_(run.stacks), code_(code), callers_(stacks_.size()) {}

  CallTree name() && {
    const std::vector<CallValues> values = stack_values(stacks_);
    std::map<NodeId, PeriodsByFrames> periods;
    for (NodeId node = 1; node < stacks_.size(); ++node) {
      const CallTree::Node& sampled = stacks_[node];
      if (stacks_.frame_of(node).kind == FrameKind::instruction && sampled.exclusive.time() > 0)
        periods[sampled.parent][frames_at(stacks_.frame_of(sampled.parent).code, sampled.address)] +=
            sampled.exclusive.time();
    }
    std::set<CodeAddress> leaves;
    for (NodeId node = 1; node < stacks_.size(); ++node) {
      if (values[node].wall_time() == 0) continue;
      leaves.insert(stacks_.frame_of(node).code);
      add_stack(node, values[node], periods[node]);
    }
    for (const auto& [key, function] : run_.functions) {
      const Weight self = leaves.contains(key) ? Weight{} : function.self();
      if (self.period == 0) continue;
      const NodeId callers =
          leaves.empty()
              ? CallTree::root
              : tree_.child(CallTree::root,
                            tree_.intern({std::string(truncated_stack_name), "[no stack sampled]"}));
      add_split(callers, dense_periods(key),
                {{as_real(self.period), as_real(function.spin_period), as_real(function.overhead_period),
                  as_real(self.samples)}});
    }
    // Beside ranks with stacks, one without would seem to have no time on any path.
    if (leaves.empty() || !run_.has_rank_without_stacks) share_ranks();
    tree_.finish();
    return std::move(tree_);
  }

 private:
  using Frames = std::vector<CallTree::FrameId>;
  using PeriodsByFrames = std::map<Frames, double>;

  /// `periods` are those of its instructions; sparse stacks have none, as the dense samples tell them better.
  void add_stack(NodeId node, CallValues values, const PeriodsByFrames& periods) {
    const CodeAddress& function = stacks_.frame_of(node).code;
    const double scale = run_.functions.at(function).stack_scale;
    if (scale == 0) return;
    for (const CallMetric metric : {CallMetric::time, CallMetric::spin, CallMetric::overhead})
      values.amounts[static_cast<std::size_t>(metric)] *= scale;
    add_split(callers_of(node), periods.empty() ? dense_periods(function) : periods, values);
  }

  /// Splits a function's values among the inlined functions and loops in it.
  void add_split(NodeId callers, const PeriodsByFrames& periods, const CallValues& values) {
    long double all = 0;
    for (const auto& [frames, period] : periods) all += period;
    for (const auto& [frames, period] : periods) {
      CallValues part = values;
      for (long double& amount : part.amounts) amount = amount * period / all;
      tree_.add(below(callers, frames), part);
    }
  }

  const PeriodsByFrames& dense_periods(const CodeAddress& function) {
    PeriodsByFrames& periods = dense_periods_[function];
    if (!periods.empty()) return periods;
    for (const auto& [address, weight] : run_.functions.at(function).self_by_address) {
      if (weight.period > 0) periods[frames_at(function, address)] += as_real(weight.period);
    }
    if (periods.empty()) periods[frames_at(function, no_function)] = 1;
    return periods;
  }

  void share_ranks() {
    const std::vector<bool> has_ranks = stacks_.nodes_with_ranks();
    std::vector<NodeId> targets(stacks_.size());
    for (NodeId node = 1; node < stacks_.size(); ++node) {
      if (!has_ranks[node]) continue;
      const bool is_instruction = stacks_.frame_of(node).kind == FrameKind::instruction;
      const NodeId function = is_instruction ? stacks_[node].parent : node;
      targets[node] = below(
          callers_of(function),
          frames_at(stacks_.frame_of(function).code, is_instruction ? stacks_[node].address : no_function));
    }
    tree_.share_ranks(stacks_, targets);
  }

  /// The named node that a sampled one is called from.
  NodeId callers_of(NodeId node) {
    const NodeId parent = stacks_[node].parent;
    if (parent != CallTree::root && callers_[node] == CallTree::root)
      callers_[node] =
          below(callers_of(parent), frames_at(stacks_.frame_of(parent).code, stacks_[node].address));
    return callers_[node];
  }

  NodeId below(NodeId node, const Frames& frames) {
    for (const CallTree::FrameId frame : frames) node = tree_.child(node, frame);
    return node;
  }

  /// The function, and the inlined functions and loops around an address in it, the outermost first.
  const Frames& frames_at(const CodeAddress& key, std::uint64_t address) {
    const auto found = code_.find(key);
    const InspectedFunction* inspected = found == code_.end() ? nullptr : &found->second;
    const std::optional<std::size_t> innermost =
        inspected ? locators_.try_emplace(key, inspected->code).first->second.loop_at(address) : std::nullopt;
    const bool has_line = inspected && inspected->node_of_address.contains(address);
    // Addresses with the same source line and loop have the same frames, which are slow to name.
    Frames& frames = frames_[{key, has_line ? inspected->node_of_address.at(address) : SIZE_MAX,
                              innermost.value_or(SIZE_MAX)}];
    if (!frames.empty()) return frames;

    const SampledFunction& function = run_.functions.at(key);
    const auto add = [&](std::string name, FrameKind kind, FunctionOrigin origin) {
      frames.push_back(tree_.intern(
          {run_.modules.at(key.module).name, std::move(name), kind, function.category, std::move(origin)}));
    };
    add(function.name, FrameKind::function, place_of(run_, code_, key).origin);
    if (!inspected) return frames;

    std::vector<const Loop*> nest;  // the innermost first
    for (int next = innermost ? static_cast<int>(*innermost) : -1; next >= 0; next = nest.back()->parent)
      nest.push_back(&inspected->code.loops[static_cast<std::size_t>(next)]);
    const std::vector<const SourceNode*> source = inspected->source_at(address);
    for (std::size_t depth = 0; depth < source.size() || !nest.empty(); ++depth) {
      if (depth > 0 && depth < source.size())
        add(source[depth]->function, FrameKind::inlined, source[depth]->origin);
      for (; !nest.empty() && nest.back()->inlined_at.size() <= depth; nest.pop_back()) {
        const Loop& loop = *nest.back();
        const std::string& host = loop.inlined_at.empty() ? function.name : loop.source.function;
        add(loop.source.first_line == 0
                ? fmt::format("[Loop at {:#x} in {}]", loop.header, host)
                : fmt::format("[Loop at line {} in {}]", loop.source.first_line, host),
            FrameKind::loop, {.file = loop.source.file});
      }
    }
    return frames;
  }

  const SampledRun& run_;
  const CallTree& stacks_;
  const InspectedCode& code_;
  CallTree tree_;
  std::vector<NodeId> callers_;  ///< by sampled node
  std::map<std::tuple<CodeAddress, std::size_t, std::size_t>, Frames> frames_;
  std::map<CodeAddress, LoopLocator> locators_;
  std::map<CodeAddress, PeriodsByFrames> dense_periods_;
};

}  // namespace

std::vector<CallValues> stack_values(const CallTree& stacks) {
  std::vector<CallValues> values(stacks.size());
  for (NodeId node = 1; node < stacks.size(); ++node)
    values[stacks.frame_of(node).kind == FrameKind::instruction ? stacks[node].parent : node] +=
        stacks[node].exclusive;
  return values;
}

void weigh_stacks(SampledRun& run) {
  run.stacks.finish();
  run.flat_profile.finish();
  const std::vector<CallValues> values = stack_values(run.stacks);
  if (run.facts && run.facts->stack_source == StackSource::unwound_sparsely) scale_sparse_stacks(run, values);
  Reals in_callees(run.stacks.frames().size());
  for (NodeId node = 1; node < run.stacks.size(); ++node) {
    if (values[node].time() == 0) continue;
    run.has_stacks = true;
    const double time =
        values[node].time() * run.functions.at(run.stacks.frame_of(node).code).shared_stack_scale;
    for (const CallTree::FrameId frame : run.stacks.frames_on_path(node))
      in_callees[frame] += frame == run.stacks[node].frame ? 0 : time;
  }
  for (std::size_t frame = 0; frame < in_callees.size(); ++frame) {
    if (in_callees[frame] > 0)
      run.functions.at(run.stacks.frames()[frame].code).callee_period = in_callees[frame];
  }
}

CallTree named_call_tree(const SampledRun& run, const InspectedCode& code) {
  return CallTreeNamer(run, code).name();
}

std::vector<FunctionProfile> sampled_functions(const SampledRun& run, const InspectedCode& code) {
  std::map<CodeAddress, RankAmounts> by_rank;
  for (std::size_t frame = 0; RankAmounts & amounts : run.flat_profile.exclusive_by_rank(true))
    by_rank[run.flat_profile.frames()[frame++].code] = std::move(amounts);
  const double total = as_real(run.total().period);
  std::vector<FunctionProfile> functions;
  for (const auto& [key, function] : run.functions) {
    const Weight self = function.self();
    if (self.samples == 0 && function.callee_period == 0 && function.blocked_period == 0) continue;
    functions.push_back(
        {place_of(run, code, key), self.samples, as_real(self.period),
         run.has_stacks ? std::min(as_real(self.period) + function.callee_period, total) : absent,
         as_real(function.spin_period), as_real(function.overhead_period), std::move(by_rank[key]),
         std::sqrt(self.variance()), run.facts->includes_kernel ? as_real(function.kernel_period) : absent,
         run.facts->includes_blocked ? as_real(function.blocked_period) : absent});
  }
  return functions;
}

double truncated_stacks_pct(const SampledRun& run) {
  if (run.facts->stack_source < StackSource::unwound) return absent;
  const std::vector<CallValues> inclusive = run.stacks.inclusive();
  double truncated = 0;
  for (NodeId node = 1; node < run.stacks.size(); ++node) {
    if (run.stacks[node].parent == CallTree::root &&
        run.modules.at(run.stacks.frame_of(node).code.module).name == truncated_stack_name)
      truncated += inclusive[node][CallMetric::samples];
  }
  return 100 * truncated / inclusive[CallTree::root][CallMetric::samples];
}

}  // namespace headroom
