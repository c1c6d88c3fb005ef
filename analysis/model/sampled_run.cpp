#include "analysis/model/sampled_run.hpp"

#include <algorithm>

namespace headroom {
namespace {

/// Moves the entries of `from` into `into`; `combine(kept, other)` joins those of equal key.
template <class Map>
void merge_maps(Map& into, Map& from, const auto& combine) {
  into.merge(from);
  for (auto& [key, value] : from) combine(into.at(key), value);
}

template <class Key>
void add_weights(std::map<Key, Weight>& into, std::map<Key, Weight>& from) {
  merge_maps(into, from, [](Weight& kept, const Weight& other) { kept += other; });
}

}  // namespace

Weight SampledFunction::self() const {
  Weight sum;
  for (const auto& [address, weight] : self_by_address) sum += weight;
  return sum;
}

void RunPhase::merge(RunPhase&& other) {
  function = std::max(function, other.function);
  has_seen_function = has_seen_function || other.has_seen_function;
  near_names.merge(other.near_names);
  unseen_share = std::max(unseen_share, other.unseen_share);
  has_short_stretches = has_short_stretches || other.has_short_stretches;
  merge_maps(counted_by_clock, other.counted_by_clock,
             [](TimeSeries& kept, const TimeSeries& more) { kept.merge(more, most_usage_bins); });
}

void CausedTime::merge(const CausedTime& other) {
  all_ns += other.all_ns;
  blocked_ns += other.blocked_ns;
  longest_ns = std::max(longest_ns, other.longest_ns);
  for (const auto& [call, ns] : other.ns_by_call) ns_by_call[call] += ns;
}

void SampledRun::merge(SampledRun&& other) {
  if (!facts || (other.facts && other.facts->rank < facts->rank)) facts = std::move(other.facts);
  if (other.calibration && (!calibration || other.calibration->first < calibration->first))
    calibration = std::move(other.calibration);
  units.merge(other.units);
  cpu_ids.merge(other.cpu_ids);
  ranks.merge(other.ranks);
  merge_maps(modules, other.modules,
             [](SampledModule& kept, const SampledModule& twin) { kept = std::min(kept, twin); });
  merge_maps(functions, other.functions, [](SampledFunction& kept, SampledFunction& twin) {
    kept.category = std::min(kept.category, twin.category);
    add_weights(kept.self_by_address, twin.self_by_address);
    kept.longest_period = std::max(kept.longest_period, twin.longest_period);
    kept.spin_period += twin.spin_period;
    kept.overhead_period += twin.overhead_period;
    kept.kernel_period += twin.kernel_period;
    kept.blocked_period += twin.blocked_period;
  });
  stacks.merge(std::move(other.stacks));
  flat_profile.merge(std::move(other.flat_profile));
  has_rank_without_stacks = has_rank_without_stacks || other.has_rank_without_stacks;
  merge_maps(effective_by_clock, other.effective_by_clock,
             [](TimeSeries& kept, const TimeSeries& more) { kept.merge(more, most_usage_bins); });
  add_weights(events, other.events);
  merge_maps(caused_times, other.caused_times,
             [](CausedTime& kept, const CausedTime& twin) { kept.merge(twin); });
  probed.merge(std::move(other.probed));
  phase.merge(std::move(other.phase));
  filter = std::max(filter, other.filter);
  throttlings += other.throttlings;
  lost_records += other.lost_records;
  worst_lost_share = std::max(worst_lost_share, other.worst_lost_share);
  is_cut_short = is_cut_short || other.is_cut_short;
  unreadable_files.merge(other.unreadable_files);
  diagnostics.merge(other.diagnostics);
}

Weight SampledRun::total() const {
  Weight sum;
  for (const auto& [rank, summary] : ranks) {
    for (const auto& [tid, thread] : summary.threads) sum += thread.self;
  }
  return sum;
}

}  // namespace headroom
