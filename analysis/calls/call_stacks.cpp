#include "analysis/calls/call_stacks.hpp"

#include <fmt/core.h>

#include <ranges>
#include <set>

#include "analysis/loops/loop_coverage.hpp"

namespace headroom {
namespace {

using FrameIndices = std::vector<std::uint32_t>;
/// Shares of a function's self time.
using SharesOfFrames = std::map<FrameIndices, double>;

class StackBuilder {
 public:
  StackBuilder(const SampledRun& run, const InspectedCode& code, Profile& profile)
      : run_(run), code_(code), profile_(profile) {}

  void add(const WeightedStack& stack, bool lacks_callers = false) {
    if (stack.unshared_period == 0) return;
    FrameIndices outer;
    if (lacks_callers) outer = {index_of_frame({std::string(truncated_stack_name), "[no stack sampled]"})};
    for (const CallSite& site : std::views::reverse(*stack.callers)) {
      const auto [known, is_new] = frames_of_site_.try_emplace(site);
      if (is_new) known->second = frames_at(site.function, site.address);
      outer.insert(outer.end(), known->second.begin(), known->second.end());
    }
    const StackWeight& sampled = *stack.sampled;
    const double scale = stack.unshared_period / static_cast<double>(sampled.all.period);
    const SharesOfFrames own_shares = shares_of(stack.leaf, sampled.by_address);
    for (const auto& [inner, share] : sampled.by_address.empty() ? dense_shares(stack.leaf) : own_shares) {
      CallStack& added = profile_.stacks.emplace_back(
          outer, share * stack.unshared_period, share * scale * static_cast<double>(sampled.spin_period),
          share * scale * static_cast<double>(sampled.overhead_period),
          share * static_cast<double>(sampled.all.samples));
      added.frames.insert(added.frames.end(), inner.begin(), inner.end());
    }
  }

 private:
  std::uint32_t index_of_frame(StackFrame frame) {
    const auto [known, is_new] =
        frame_indices_.try_emplace(frame, static_cast<std::uint32_t>(profile_.frames.size()));
    if (is_new) profile_.frames.push_back(std::move(frame));
    return known->second;
  }

  FrameIndices frames_at(const CodeAddress& key, std::uint64_t address) {
    const SampledFunction& function = run_.functions.at(key);
    const auto frame = [&](std::string name, FrameKind kind, FunctionOrigin origin) {
      return index_of_frame(
          {run_.modules.at(key.module).name, std::move(name), kind, function.category, std::move(origin)});
    };
    FrameIndices frames{frame(function.name, FrameKind::function, place_of(run_, code_, key).origin)};
    const auto inspected = code_.find(key);
    if (inspected == code_.end()) return frames;

    std::vector<const Loop*> nest;  // the innermost first
    const std::vector<Loop>& loops = inspected->second.code.loops;
    if (const auto innermost =
            locators_.try_emplace(key, inspected->second.code).first->second.loop_at(address)) {
      for (nest.push_back(&loops[*innermost]); nest.back()->parent >= 0;)
        nest.push_back(&loops[static_cast<std::size_t>(nest.back()->parent)]);
    }
    const std::vector<const SourceNode*> source = inspected->second.source_at(address);
    for (std::size_t depth = 0; depth < source.size() || !nest.empty(); ++depth) {
      if (depth > 0 && depth < source.size())
        frames.push_back(frame(source[depth]->function, FrameKind::inlined, source[depth]->origin));
      for (; !nest.empty() && nest.back()->inlined_at.size() <= depth; nest.pop_back()) {
        const Loop& loop = *nest.back();
        const std::string& host = loop.inlined_at.empty() ? function.name : loop.source.function;
        frames.push_back(frame(loop.source.first_line == 0
                                   ? fmt::format("[Loop at {:#x} in {}]", loop.header, host)
                                   : fmt::format("[Loop at line {} in {}]", loop.source.first_line, host),
                               FrameKind::loop, {.file = loop.source.file}));
      }
    }
    return frames;
  }

  SharesOfFrames shares_of(const CodeAddress& function, const std::map<std::uint64_t, Weight>& by_address) {
    // Addresses with the same source line and loop have the same frames, which are slow to name.
    const auto inspected = code_.find(function);
    std::map<std::pair<std::size_t, std::size_t>, std::pair<std::uint64_t, double>> address_and_period;
    double total = 0;
    for (const auto& [address, weight] : by_address) {
      std::pair key(SIZE_MAX, SIZE_MAX);
      if (inspected != code_.end()) {
        const auto node = inspected->second.node_of_address.find(address);
        if (node != inspected->second.node_of_address.end()) key.first = node->second;
        key.second = locators_.try_emplace(function, inspected->second.code)
                         .first->second.loop_at(address)
                         .value_or(SIZE_MAX);
      }
      address_and_period.try_emplace(key, address, 0).first->second.second +=
          static_cast<double>(weight.period);
      total += static_cast<double>(weight.period);
    }
    SharesOfFrames shares;
    for (const auto& [key, group] : address_and_period) {
      if (group.second > 0) shares[frames_at(function, group.first)] += group.second / total;
    }
    return shares;
  }

  const SharesOfFrames& dense_shares(const CodeAddress& function) {
    const auto [known, is_new] = dense_shares_.try_emplace(function);
    if (is_new) known->second = shares_of(function, run_.functions.at(function).self_by_address);
    if (known->second.empty()) known->second[frames_at(function, no_function)] = 1;
    return known->second;
  }

  const SampledRun& run_;
  const InspectedCode& code_;
  Profile& profile_;
  std::map<StackFrame, std::uint32_t> frame_indices_;
  std::map<CallSite, FrameIndices> frames_of_site_;
  std::map<CodeAddress, LoopLocator> locators_;
  std::map<CodeAddress, SharesOfFrames> dense_shares_;
};

}  // namespace

void add_call_stacks(const SampledRun& run, const InspectedCode& code,
                     const std::vector<WeightedStack>& stacks, Profile& profile) {
  StackBuilder builder(run, code, profile);
  std::set<CodeAddress> leaves;
  for (const WeightedStack& stack : stacks) {
    builder.add(stack);
    leaves.insert(stack.leaf);
  }
  const std::vector<CallSite> no_callers;
  for (const auto& [key, function] : run.functions) {
    if (leaves.contains(key)) continue;
    const StackWeight weight{function.self(), function.spin_period, function.overhead_period};
    builder.add({.callers = &no_callers,
                 .leaf = key,
                 .sampled = &weight,
                 .unshared_period = static_cast<double>(weight.all.period)},
                !stacks.empty());
  }
}

}  // namespace headroom
