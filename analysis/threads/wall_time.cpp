#include "analysis/threads/wall_time.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <string_view>
#include <utility>

#include "analysis/calls/own_code.hpp"
#include "analysis/loops/loop_tables.hpp"
#include "analysis/model/time_windows.hpp"
#include "analysis/threads/lanes.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/threads/working_threads.hpp"

namespace headroom {
namespace {

double sum_of_kinds(const KindTimes& times) { return std::accumulate(times.begin(), times.end(), 0.0); }

/// The factor that keeps a sum within a bound.
double bounded_by(double bound, double sum) { return sum > bound ? bound / sum : 1; }

/// Takes as much of `wanted` as there is.
double take_from(double& supply, double& wanted) {
  const double taken = std::min(supply, wanted);
  supply -= taken;
  wanted -= taken;
  return taken;
}

std::uint64_t whole_ns(double ns) { return static_cast<std::uint64_t>(std::llround(ns)); }

/// A long thread, or the members of a lane, whose samples are right only in their sum.
struct Worker {
  std::vector<RankThread> threads;
  bool is_driver = false;
  // By kind, the shares of the sampled periods that count.
  KindTimes cpu_scales{};
  KindTimes blocked_scales{};

  KindTimes periods(KindTimes SplitThread::* member) const {
    KindTimes sum{};
    for (const RankThread& thread : threads)
      std::ranges::transform(sum, thread.split->*member, sum.begin(), std::plus{});
    return sum;
  }

  KindTimes counted_ns() const {
    const KindTimes cpu = periods(&SplitThread::cpu_periods);
    KindTimes ns = periods(&SplitThread::blocked_periods);
    for (std::size_t kind = 0; kind < ns.size(); ++kind)
      ns[kind] = cpu[kind] * cpu_scales[kind] + ns[kind] * blocked_scales[kind];
    return ns;
  }
};

class WallTimeSplitter {
 public:
  WallTimeSplitter(const Samples& samples, const std::vector<RankThread>& threads, RankSummary& rank)
      : samples_(samples), rank_(rank), ns_(rank.wall_times) {
    std::map<std::uint32_t, Worker> by_lane;
    for (const RankThread& thread : threads) {
      const ThreadSummary& summary = *thread.summary;
      if (!summary.is_working && !summary.share_as_driver) continue;
      Worker& worker = by_lane[summary.lane != 0 ? summary.lane : thread.samples->tid];
      worker.threads.push_back(thread);
      worker.is_driver = !summary.is_working;
    }
    for (auto& [lane, worker] : by_lane) workers_.push_back(std::move(worker));
    if (workers_.empty()) {
      workers_.push_back({{std::ranges::min(
          threads, {}, [](const RankThread& thread) { return thread.summary->seen.begin_ns; })}});
    }
  }

  void split() {
    for (Worker& worker : workers_) worker.is_driver ? scale_driver(worker) : add_worker(worker);
    const double span_ns = as_real(rank_.counted_ns());
    const double all_ns = span_ns * std::max(most_at_once(working_threads(rank_)), 1);
    double vacant_ns = std::fdim(all_ns, sum_of_kinds(ns_));
    const TimeWindows counted(rank_.left_out_ns > 0 ? rank_.counted : std::vector{rank_.span});
    double unmanned_ns =
        as_real(TimeWindows(lives_).complement().intersection(counted).overlap_ns(rank_.span));
    unmanned_ns = take_from(vacant_ns, unmanned_ns);
    double wanted_ns = 0;
    for (const Worker& worker : workers_)
      wanted_ns += worker.is_driver ? sum_of_kinds(worker.counted_ns()) : 0;
    for (double* supply : {&unmanned_ns, &at(TimeKind::locks), &vacant_ns, &at(TimeKind::unknown)})
      take_from(*supply, wanted_ns);
    for (Worker& worker : workers_) {
      if (!worker.is_driver) continue;
      man_with_driver(worker, unmanned_ns);
      std::ranges::transform(ns_, worker.counted_ns(), ns_.begin(), std::plus{});
    }
    at(TimeKind::unknown) += unmanned_ns;
    at(team_members_ > 1 ? TimeKind::openmp : TimeKind::idle) += vacant_ns;
    // Sampling error, and lives that overlap in a lane, may have overfilled the slots.
    const double fit = bounded_by(all_ns, sum_of_kinds(ns_));
    for (double& ns : ns_) ns *= fit;
  }

  void add_causes(const NamedLocations& named, ContextFinder& contexts, SampledRun& run,
                  const BlockedSink& on_blocked) const {
    KindTimes counted_ns{};
    for (const Worker& worker : workers_)
      std::ranges::transform(counted_ns, worker.counted_ns(), counted_ns.begin(), std::plus{});
    const auto kind_of = [&](const SampleCount& count) {
      return index_of(contexts.context_of(named.places[count.leaf].function, count.callers).kind);
    };
    for (const Worker& worker : workers_) {
      std::map<std::pair<TimeKind, CodeAddress>, CausedTime> caused;
      const auto add = [&](const SampleCount& count, std::size_t kind, double scale, bool is_blocked) {
        const std::uint64_t ns =
            whole_ns(as_real(count.weight.period) * scale * bounded_by(ns_[kind], counted_ns[kind]));
        if (ns == 0 || kind == index_of(TimeKind::compute)) return;
        const auto [site, callee] = contexts.user_call_of(named.places[count.leaf].function, count.callers);
        CausedTime& time = caused[{static_cast<TimeKind>(kind), named.functions[site.function].key}];
        time.longest_ns = time.all_ns += ns;
        time.blocked_ns += is_blocked ? ns : 0;
        time.ns_by_call[{site.address, named.functions[callee].key}] += ns;
      };
      for (const RankThread& thread : worker.threads) {
        // Sparse stacks only tell how the time of a kind is shared.
        const std::vector<SampleCount>& stacks = stacks_of(*thread.samples, samples_);
        KindTimes in_stacks{};
        for (const SampleCount& count : stacks) in_stacks[kind_of(count)] += as_real(count.weight.period);
        for (const SampleCount& count : stacks) {
          const std::size_t kind = kind_of(count);
          if (in_stacks[kind] > 0)
            add(count, kind, worker.cpu_scales[kind] * thread.split->cpu_periods[kind] / in_stacks[kind],
                false);
        }
        for (const SampleCount& count : thread.samples->blocked_counts) {
          const std::size_t kind = kind_of(count);
          add(count, kind, worker.blocked_scales[kind], true);
          const std::uint64_t ns = whole_ns(as_real(count.weight.period) * worker.blocked_scales[kind]);
          if (ns > 0) on_blocked(count, ns);
        }
      }
      for (const auto& [key, time] : caused) run.caused_times[key].merge(time);
    }
  }

 private:
  double& at(TimeKind kind) { return ns_[index_of(kind)]; }

  void add_worker(Worker& worker) {
    double life_ns = 0;
    double kernel_ns = 0;
    double preempted_ns = 0;
    double on_cpu_ns = 0;
    double blocked_ns = 0;
    for (const RankThread& thread : worker.threads) {
      const ThreadSummary& summary = *thread.summary;
      lives_.push_back(life_of(summary, rank_));
      const double own_life_ns = as_real(counted_life_ns(summary, rank_));
      const SchedulingTimes times = summary.scheduling.value_or(SchedulingTimes{});
      life_ns += own_life_ns;
      if (!samples_.includes_kernel && summary.kernel_ns)
        kernel_ns += std::fdim(as_real(times.on_cpu_ns), as_real(summary.self.period));
      preempted_ns += times.is_bound ? 0 : as_real(times.preempted_ns);
      on_cpu_ns += summary.scheduling ? as_real(times.on_cpu_ns) : own_life_ns;
      blocked_ns += std::fdim(own_life_ns, as_real(times.on_cpu_ns + times.preempted_ns));
    }
    const double sampled_ns = sum_of_kinds(worker.periods(&SplitThread::cpu_periods));
    // Switch records miss the time before a thread's first switch, so only the probe's sums bound CPU time.
    worker.cpu_scales.fill(samples_.blocked_log ? bounded_by(on_cpu_ns, sampled_ns) : 1);
    // A wait lasts until the thread runs again, and the kernel counts the end of that as preempted.
    worker.blocked_scales.fill(
        bounded_by(blocked_ns, sum_of_kinds(worker.periods(&SplitThread::blocked_periods))));
    KindTimes own_ns = worker.counted_ns();
    own_ns[index_of(TimeKind::kernel)] += kernel_ns;
    own_ns[index_of(TimeKind::preempted)] += preempted_ns;
    own_ns[index_of(TimeKind::unknown)] += std::fdim(life_ns, sum_of_kinds(own_ns));
    std::ranges::transform(ns_, own_ns, ns_.begin(), std::plus{});
    if (own_ns[index_of(TimeKind::openmp)] > 0 || !worker.threads.front().summary->regions.empty())
      ++team_members_;
  }

  static void scale_driver(Worker& driver) {
    const ThreadSummary& summary = *driver.threads.front().summary;
    const KindTimes blocked = driver.periods(&SplitThread::blocked_periods);
    const double stalled_ns = blocked[index_of(TimeKind::io)] + blocked[index_of(TimeKind::sleep)];
    driver.cpu_scales.fill(summary.share_as_driver.value_or(0));
    for (const TimeKind kind : {TimeKind::io, TimeKind::sleep})
      driver.blocked_scales[index_of(kind)] = bounded_by(summary.stalled_alone_ns, stalled_ns);
  }

  /// Between two short workers, the driver waits for a CPU, or for the last one to be gone. That is too brief
  /// to show in the bins that tell what it does alone.
  void man_with_driver(Worker& driver, double& unmanned_ns) {
    const SchedulingTimes times = driver.threads.front().summary->scheduling.value_or(SchedulingTimes{});
    double preempted_ns = times.is_bound ? 0 : as_real(times.preempted_ns);
    at(TimeKind::preempted) += take_from(preempted_ns, unmanned_ns);
    const auto count_more = [&](KindTimes SplitThread::* member, KindTimes& scales) {
      const KindTimes periods = driver.periods(member);
      double spare_ns = 0;
      for (std::size_t kind = 0; kind < periods.size(); ++kind)
        spare_ns += periods[kind] * (1 - scales[kind]);
      const double share = spare_ns > 0 ? std::min(unmanned_ns / spare_ns, 1.0) : 0;
      for (double& scale : scales) scale += share * (1 - scale);
      unmanned_ns = std::fdim(unmanned_ns, spare_ns);
    };
    count_more(&SplitThread::cpu_periods, driver.cpu_scales);
    count_more(&SplitThread::blocked_periods, driver.blocked_scales);
  }

  const Samples& samples_;
  const RankSummary& rank_;
  KindTimes& ns_;
  std::vector<Worker> workers_;
  std::vector<TimeSpan> lives_;  ///< of the working threads
  int team_members_ = 0;
};

/// The source line of an address in the function itself: for inlined code, that of the call.
std::string outer_source(const InspectedCode& code, const CodeAddress& function, std::uint64_t address) {
  const auto inspected = code.find(function);
  if (inspected == code.end()) return {};
  const std::vector<const SourceNode*> nodes = inspected->second.source_at(address);
  if (nodes.empty() || nodes.front()->line == 0) return {};
  return source_text({.file = nodes.front()->file, .first_line = nodes.front()->line});
}

Table wall_places_table(const SampledRun& run, const InspectedCode& code, double slots, double elapsed_s) {
  constexpr std::size_t most_rows = 200;
  std::vector<WallPlaceRow> rows;
  for (const auto& [key, time] : run.caused_times) {
    const auto& [kind, function] = key;
    const auto [address, callee] =
        std::ranges::max_element(time.ns_by_call, {}, [](const auto& call) { return call.second; })->first;
    const double seconds = 1e-9 * as_real(time.all_ns) / slots;
    rows.push_back(
        {.kind = std::string(time_kind_names[index_of(kind)]),
         .module = run.modules.at(function.module).name,
         .function = run.functions.at(function).name,
         .source = outer_source(code, function, address),
         .call = callee == function ? "" : name_as_called(run.functions.at(callee).name),
         .seconds = seconds,
         .pct = 100 * seconds / elapsed_s,
         .blocked_s = run.facts->includes_blocked ? 1e-9 * as_real(time.blocked_ns) / slots : absent,
         .longest_s = std::min(1e-9 * as_real(time.longest_ns), elapsed_s),
         .place = own_line(run, code, function, address).place});
  }
  std::ranges::stable_sort(rows, std::greater{}, &WallPlaceRow::seconds);
  rows.resize(std::min(rows.size(), most_rows));
  return rows;
}

}  // namespace

void split_wall_time(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                     const std::vector<RankThread>& threads, RankSummary& rank, SampledRun& run,
                     const BlockedSink& on_blocked) {
  if (threads.empty()) return;
  WallTimeSplitter splitter(samples, threads, rank);
  splitter.split();
  splitter.add_causes(named, contexts, run, on_blocked);
}

std::vector<Table> wall_tables(const Measurement& measured, const InspectedCode& code) {
  const SampledRun& run = *measured.samples;
  const double elapsed_s = measured.info.elapsed_gap.empty() ? measured.info.elapsed_s : absent;
  // A program that only sleeps has no samples of CPU time, and its wall time is known all the same.
  const bool has_seconds =
      measured.profile->gaps.seconds.empty() || (run.total().samples == 0 && run.facts->includes_blocked);
  if (!(elapsed_s > 0) || !has_seconds || !run.filter.empty()) return {};

  KindTimes seconds{};
  double slots = 0;
  for (const auto& [rank, summary] : run.ranks) {
    if (summary.span.length_ns() == 0) continue;
    const int own_slots = std::max(most_at_once(working_threads(summary)), 1);
    slots += own_slots;
    for (std::size_t kind = 0; kind < seconds.size(); ++kind)
      seconds[index_of(coarse_kind(static_cast<TimeKind>(kind)))] += 1e-9 * summary.wall_times[kind];
    // It was paused for longer than the longest rank, or else started later or ended earlier.
    const double rest_s = std::fdim(elapsed_s, 1e-9 * as_real(summary.counted_ns()));
    const double paused_s = std::min(rest_s, 1e-9 * as_real(summary.left_out_ns));
    seconds[index_of(TimeKind::paused)] += own_slots * paused_s;
    seconds[index_of(TimeKind::idle)] += own_slots * (rest_s - paused_s);
  }
  std::vector<WallTimeRow> rows;
  for (std::size_t index = 0; index < seconds.size(); ++index) {
    const auto kind = static_cast<TimeKind>(index);
    // Where blocked or kernel time has no samples, a zero would say that there was none.
    const bool is_always_listed =
        kind == TimeKind::unknown ||
        (run.facts->includes_blocked && run.facts->includes_kernel && kind == coarse_kind(kind) &&
         kind != TimeKind::gpu && kind != TimeKind::idle);
    if (seconds[index] < 1e-9 && !is_always_listed) continue;
    rows.push_back({.kind = std::string(time_kind_names[index]),
                    .seconds = seconds[index] / slots,
                    .pct = 100 * seconds[index] / slots / elapsed_s});
  }
  return {rows, wall_places_table(run, code, slots, elapsed_s)};
}

}  // namespace headroom
