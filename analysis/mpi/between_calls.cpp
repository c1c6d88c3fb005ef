#include "analysis/mpi/between_calls.hpp"

#include <cmath>
#include <tuple>

#include "analysis/base/error.hpp"
#include "analysis/mpi/sorting.hpp"

namespace headroom {
namespace {

/// Sorts one thread's samples into the pools of its gaps.
class GapPools {
 public:
  GapPools(const LocationEvents& events, TraceTime start, double period_ns)
      : calls_(events.calls), period_ns_(period_ns) {
    auto left_out = events.left_out.begin();
    begins_.reserve(calls_.size());
    for (const MpiCall& call : calls_) {
      for (; left_out != events.left_out.end() && left_out->end <= call.enter; ++left_out)
        start = std::max(start, left_out->end);
      begins_.push_back(std::min(start, call.enter));
      start = call.leave;
    }
    const double long_ns = shortest_long_gap_ns();
    std::map<std::tuple<CallSiteId, CallSiteId, int>, std::uint32_t> by_class;
    thread_.pool_before_call.reserve(calls_.size());
    for (CallIndex index = 0; index < calls_.size(); ++index) {
      // Lengths within a fifth of each other share a class. So do all that are far below a sampling period.
      const double length_ns = length_ns_before(index);
      const auto length_class = static_cast<int>(4 * std::log2(std::max(length_ns, period_ns / 64)));
      const CallSiteId site = calls_[index].site;
      const auto [pool, is_new] =
          by_class.try_emplace({site, index == 0 ? site : calls_[index - 1].site,
                                length_ns > long_ns ? -1 - std::ssize(thread_.pools) : length_class});
      if (is_new) {
        const auto [wider, is_first] = by_class.try_emplace({site, site, INT32_MAX}, thread_.pools.size());
        if (is_first) thread_.pools.emplace_back();
        pool->second = static_cast<std::uint32_t>(thread_.pools.size());
        thread_.pools.push_back({.wider = wider->second});
      }
      thread_.pool_before_call.push_back(pool->second);
    }
  }

  /// `place()` is called only if `time` lies in a gap.
  void add(TraceTime time, double ns, auto place) {
    const std::size_t next = first_above(calls_, time, [](const MpiCall& call) { return call.enter; }, hint_);
    if (next == calls_.size() || time < begins_[next]) return;
    const std::uint32_t pool = thread_.pool_before_call[next];
    const std::uint32_t at = place();
    const double periods = std::min(ns, std::max(length_ns_before(next), period_ns_)) / period_ns_;
    for (const std::uint32_t each : {pool, thread_.pools[pool].wider}) sums_[{each, at}] += periods;
  }

  RecordedRank::Thread finish() && {
    for (const auto& [key, periods] : sums_)
      thread_.pools[key.first].periods.emplace_back(key.second, periods);
    return std::move(thread_);
  }

 private:
  double length_ns_before(std::size_t call) const { return as_real(calls_[call].enter - begins_[call]); }

  double shortest_long_gap_ns() const {
    constexpr double enough_samples = 64;
    constexpr std::size_t most_long_gaps = 256;
    std::vector<double> lengths_ns;
    for (std::size_t call = 0; call < calls_.size(); ++call) {
      if (length_ns_before(call) > enough_samples * period_ns_) lengths_ns.push_back(length_ns_before(call));
    }
    if (lengths_ns.size() <= most_long_gaps) return enough_samples * period_ns_;
    std::ranges::nth_element(lengths_ns, lengths_ns.begin() + most_long_gaps, std::greater{});
    return lengths_ns[most_long_gaps];
  }

  const std::vector<MpiCall>& calls_;
  double period_ns_;
  std::vector<TraceTime> begins_;  ///< of the gap before each call
  std::size_t hint_ = 0;
  RecordedRank::Thread thread_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, double> sums_;  ///< by pool and place
};

ProbedPlace probed_place(const NamedLocations& named, const NamedLocations::Place& place) {
  const CodeAddress& function = named.functions[place.function].key;
  return {function.module, function.address, place.address};
}

/// Calls `visit(sample, is_blocked)`.
void for_each_timed_sample(const Samples& samples, auto visit) {
  if (samples.log) samples.log->for_each([&](const TimedSample& sample) { visit(sample, false); });
  if (samples.blocked_log)
    samples.blocked_log->for_each([&](const TimedSample& sample) { visit(sample, true); });
}

double mean_period_ns(const RankSummary& rank) {
  constexpr double without_samples_ns = 1e6;
  Weight all;
  for (const auto& [tid, thread] : rank.threads) all += thread.self;
  return all.samples > 0 && all.period > 0 ? as_real(all.period) / as_real(all.samples) : without_samples_ns;
}

}  // namespace

RecordedRank sample_between_calls(RecordedMpi mpi, const Samples& samples, const NamedLocations& named,
                                  ContextFinder& contexts, const SampledRun& run) {
  const RankSummary& rank = run.ranks.at(mpi.rank);
  RecordedRank recorded{
      .mpi = std::move(mpi), .host = rank.host, .clock = rank.clock, .pauses = samples.pauses};
  const bool has_times = samples.unit == PeriodUnit::nanoseconds;
  if (!recorded.mpi.read_events) return recorded;
  std::vector<LocationEvents> events;
  try {
    events = recorded.mpi.read_events();
  } catch (const InputError& error) {
    recorded.damage = error.what();
    return recorded;
  }
  std::vector<GapPools> pools;
  std::map<std::uint32_t, std::size_t> thread_of_tid;
  for (std::size_t thread = 0; thread < events.size(); ++thread) {
    pools.emplace_back(events[thread], static_cast<TraceTime>(recorded.mpi.span.begin_ns),
                       mean_period_ns(rank));
    thread_of_tid[recorded.mpi.threads[thread].tid] = thread;
  }
  std::map<ProbedPlace, std::uint32_t> index_of_place;
  for_each_timed_sample(samples, [&](const TimedSample& sample, bool is_blocked) {
    const auto thread = thread_of_tid.find(sample.tid);
    if (thread == thread_of_tid.end() || !has_times) return;
    const NamedLocations::Place& leaf = named.places[sample.leaf];
    if (contexts.context_of(leaf.function, sample.callers).kind == TimeKind::mpi) return;
    const std::uint64_t time_ns =
        sample.time_ns + samples.clock_offset_ns - (is_blocked ? sample.period / 2 : 0);
    pools[thread->second].add(static_cast<TraceTime>(time_ns), as_real(sample.period), [&] {
      const NamedLocations::Function& function = named.functions[leaf.function];
      const bool is_users =
          is_user_code(function.category) && !run.functions.at(function.key).symbol.ends_with("@plt");
      const ProbedPlace place =
          probed_place(named, is_users ? leaf : contexts.user_call_of(leaf.function, sample.callers).site);
      const auto [entry, is_new] = index_of_place.try_emplace(place, recorded.places.size());
      if (is_new) recorded.places.push_back(place);
      return entry->second;
    });
  });
  for (GapPools& of_thread : pools) recorded.threads.push_back(std::move(of_thread).finish());
  return recorded;
}

}  // namespace headroom
