#include "analysis/loops/loop_coverage.hpp"

#include <algorithm>
#include <set>

#include "analysis/calls/call_stacks.hpp"

namespace headroom {
namespace {

struct LoopTally {
  const InspectedFunction* function = nullptr;  ///< of the parts that sampled it, one with a cost if any
  CodeAddress part;
  std::size_t index = 0;
  Weight self;
  double nested = 0;  ///< self time of its descendants
  double below = 0;   ///< in other functions, called from it or from its descendants
  double callee = 0;
  std::map<CodeAddress, double> by_callee;
  std::map<std::uint64_t, std::uint64_t> samples_by_address;
};

class LoopTallies {
 public:
  LoopTallies(const SampledRun& run, const InspectedCode& code) : run_(run), code_(code) {
    for (const auto& [part, function] : code) locators_.emplace(part, function.code);
  }

  void add_self(const CodeAddress& part, std::uint64_t address, const Weight& weight) {
    const std::vector<LoopTally*> nest = nest_at(part, address);
    if (nest.empty()) return;
    nest.front()->self += weight;
    nest.front()->samples_by_address[address] += weight.samples;
    for (std::size_t level = 1; level < nest.size(); ++level)
      nest[level]->nested += static_cast<double>(weight.period);
  }

  /// A loop counts once however deep the recursion, and not at all if the leaf is its own function, whose
  /// time may be in that loop already.
  void add_stack(CallTree::NodeId end, double sampled_period) {
    const CallTree& stacks = run_.stacks;
    const CodeAddress& leaf = stacks.frame_of(end).code;
    const double period = sampled_period * run_.functions.at(leaf).shared_stack_scale;
    std::set<const LoopTally*> called_from;
    std::set<const LoopTally*> counted;
    for (CallTree::NodeId node = end; stacks[node].parent != CallTree::root; node = stacks[node].parent) {
      const CodeAddress& caller = stacks.frame_of(stacks[node].parent).code;
      const std::vector<LoopTally*> nest = nest_at(caller, stacks[node].address);
      if (nest.empty() || caller == leaf) continue;
      if (called_from.insert(nest.front()).second) {
        nest.front()->callee += period;
        nest.front()->by_callee[stacks.frame_of(node).code] += period;
      }
      for (LoopTally* loop : nest) loop->below += counted.insert(loop).second ? period : 0;
    }
  }

  std::vector<LoopProfile> profiles() const {
    std::vector<LoopProfile> loops;
    for (const auto& [header, tally] : tallies_) {
      LoopProfile& profile = loops.emplace_back(describe(tally));
      if (!run_.has_stacks) continue;
      profile.callee = tally.callee;
      profile.total = profile.self + tally.nested + tally.below;
    }
    return loops;
  }

 private:
  /// The loop at an address, then its ancestors.
  std::vector<LoopTally*> nest_at(const CodeAddress& part, std::uint64_t address) {
    const auto locator = locators_.find(part);
    const auto innermost = locator == locators_.end() ? std::nullopt : locator->second.loop_at(address);
    if (!innermost) return {};
    const InspectedFunction& function = code_.at(part);
    std::vector<LoopTally*> nest;
    for (int next = static_cast<int>(*innermost); next >= 0;) {
      const auto index = static_cast<std::size_t>(next);
      LoopTally& tally = tallies_[{part.module, function.code.loops[index].header}];
      if (!tally.function ||
          (!tally.function->costs.contains(tally.index) && function.costs.contains(index))) {
        tally.function = &function;
        tally.part = part;
        tally.index = index;
      }
      nest.push_back(&tally);
      next = function.code.loops[index].parent;
    }
    return nest;
  }

  LoopProfile describe(const LoopTally& tally) const {
    const FunctionCode& code = tally.function->code;
    const CodeAddress owner{tally.part.module, code.entry};
    LoopProfile profile{
        .function = place_of(run_, code_, run_.functions.contains(owner) ? owner : tally.part),
        .loop = code.loops[tally.index],
        .samples = tally.self.samples,
        .self = static_cast<double>(tally.self.period)};
    // Threads are told apart by function, and a function's loops are taken to be shared among them alike.
    const SampledFunction& sampled = run_.functions.at(tally.part);
    profile.longest = profile.self == 0 ? 0
                                        : profile.self * static_cast<double>(sampled.longest_period) /
                                              static_cast<double>(sampled.self().period);
    if (profile.loop.parent >= 0)
      profile.parent_header = code.loops[static_cast<std::size_t>(profile.loop.parent)].header;
    number_among_siblings(code, profile);
    if (!tally.by_callee.empty()) {
      const auto hottest =
          std::ranges::max_element(tally.by_callee, {}, [](const auto& entry) { return entry.second; });
      profile.hottest_callee = run_.functions.at(hottest->first).name;
      profile.hottest_callee_category = run_.functions.at(hottest->first).category;
    }
    if (tally.function->costs.contains(tally.index)) profile.cost = tally.function->costs.at(tally.index);
    if (tally.function->listings.contains(tally.index)) {
      for (const ListingLine& line : tally.function->listings.at(tally.index)) {
        const auto sampled = tally.samples_by_address.find(line.address);
        profile.listing.push_back({line, sampled == tally.samples_by_address.end() ? 0 : sampled->second});
      }
    }
    return profile;
  }

  /// Source loops go by their first line; without debug information, machine loops go by their address.
  static void number_among_siblings(const FunctionCode& code, LoopProfile& profile) {
    const auto position = [](const Loop& loop) {
      return loop.source.file.empty() ? loop.header : loop.source.first_line;
    };
    const SourceSpan& source = profile.loop.source;
    std::set<std::uint64_t> positions;
    for (const Loop& loop : code.loops) {
      if (loop.source.file == source.file && loop.source.function == source.function)
        positions.insert(position(loop));
    }
    profile.siblings = static_cast<unsigned>(positions.size());
    profile.ordinal =
        static_cast<unsigned>(std::distance(positions.begin(), positions.find(position(profile.loop))));
  }

  const SampledRun& run_;
  const InspectedCode& code_;
  std::map<CodeAddress, LoopLocator> locators_;
  std::map<CodeAddress, LoopTally> tallies_;  ///< by header
};

}  // namespace

FunctionPlace place_of(const SampledRun& run, const InspectedCode& code, const CodeAddress& function) {
  const SampledModule& module = run.modules.at(function.module);
  const SampledFunction& sampled = run.functions.at(function);
  const auto inspected = code.find(function);
  FunctionPlace place{
      module.name,      module.build_id,
      sampled.name,     sampled.symbol,
      sampled.category, inspected == code.end() ? SourceSpan{} : inspected->second.code.source,
      sampled.origin};
  place.origin.file = place.source.file;
  place.origin.line = place.source.first_line;
  return place;
}

std::vector<LoopProfile> cover_loops(const SampledRun& run, const InspectedCode& code) {
  LoopTallies tallies(run, code);
  for (const auto& [part, function] : code) {
    for (const auto& [address, weight] : run.functions.at(part).self_by_address)
      tallies.add_self(part, address, weight);
  }
  for (CallTree::NodeId node = 0; const CallValues& values : stack_values(run.stacks)) {
    if (values.time() > 0) tallies.add_stack(node, values.time());
    ++node;
  }
  return tallies.profiles();
}

}  // namespace headroom
