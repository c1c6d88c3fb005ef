#include "analysis/threads/working_threads.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "analysis/model/measurement.hpp"
#include "analysis/threads/lanes.hpp"

namespace headroom {
namespace {

/// When some threads of a rank were there and waited for no lock.
class Presence {
 public:
  explicit Presence(const RankSummary& rank)
      : rank_(rank), bin_bits_(TimeSeries::bin_bits_for(rank.span, most_activity_bins)) {}

  void add(const ThreadSummary& thread) {
    threads_.push_back(&thread);
    bin_bits_ = std::max(bin_bits_, thread.lock_waits.bin_bits());
  }

  /// The least time for which the thread must have been stalled while none of them was, and all its stalls.
  std::pair<double, double> stalled_alone(const ThreadSummary& thread) {
    if (thread.stalls.is_empty()) return {};
    if (alive_.is_empty() || alive_.bin_bits() < thread.stalls.bin_bits()) sum_up(thread.stalls.bin_bits());
    const TimeSeries stalls = thread.stalls.widened(bin_bits_);
    std::pair<double, double> ns;
    for (std::uint64_t bin = stalls.span().begin_ns >> bin_bits_; bin <= stalls.span().end_ns >> bin_bits_;
         ++bin) {
      const double present_ns = std::fdim(as_real(alive_.ns_in_bin(bin)), as_real(waiting_.ns_in_bin(bin)));
      ns.first += std::fdim(as_real(stalls.ns_in_bin(bin)), present_ns);
      ns.second += as_real(stalls.ns_in_bin(bin));
    }
    return ns;
  }

 private:
  void sum_up(unsigned bin_bits) {
    bin_bits_ = std::max(bin_bits_, bin_bits);
    alive_ = waiting_ = TimeSeries(rank_.span, bin_bits_);
    for (const ThreadSummary* thread : threads_) {
      const TimeSpan life = life_of(*thread, rank_);
      alive_.add(life.begin_ns, life.end_ns, 1);
      waiting_.merge(thread->lock_waits, SIZE_MAX);
    }
  }

  const RankSummary& rank_;
  unsigned bin_bits_;
  std::vector<const ThreadSummary*> threads_;
  TimeSeries alive_;
  TimeSeries waiting_;
};

/// The oldest first. Thread ids wrap around, so that is not always the one with the lowest.
///
/// Stalls count like CPU time if the rank gets no further meanwhile. Those of a watchdog, or of a script that
/// waits for the program, lie beside the others' work.
std::vector<ThreadSummary*> busy_threads(const std::vector<ThreadSummary*>& threads,
                                         const RankSummary& rank) {
  std::vector<ThreadLoad> loads;
  loads.reserve(threads.size());
  for (const ThreadSummary* thread : threads) {
    loads.push_back({.seniority = thread->seen.begin_ns,
                     .time = as_real(thread->self.period),
                     .samples = as_real(thread->self.samples),
                     .category_times = thread->category_periods,
                     .runs_regions = !thread->regions.empty()});
  }
  const double span_ns = as_real(rank.counted_ns());
  Presence computing(rank);
  for (const std::size_t index : System::working_among(loads)) {
    if (loads[index].time >= 0.02 * span_ns) computing.add(*threads[index]);
  }
  for (std::size_t index = 0; index < threads.size(); ++index) {
    const auto [alone_ns, all_ns] = computing.stalled_alone(*threads[index]);
    if (alone_ns <= std::max(all_ns / 2, 0.05 * span_ns)) continue;
    loads[index].time += threads[index]->stalled_alone_ns = alone_ns;
    loads[index].samples = HUGE_VAL;
  }
  std::vector<ThreadSummary*> working;
  for (const std::size_t index : System::working_among(loads)) working.push_back(threads[index]);
  std::ranges::stable_sort(working, {}, [](const ThreadSummary* thread) { return thread->seen.begin_ns; });
  return working;
}

/// The sums of some threads of a rank, by time and by function.
class Crew {
 public:
  explicit Crew(const std::vector<const ThreadSummary*>& threads) {
    TimeSpan span;
    for (const ThreadSummary* thread : threads) {
      for (const TimeSeries& series : thread->activity) {
        if (series.is_empty()) continue;
        span.cover(series.span());
        bin_bits_ = std::max(bin_bits_, series.bin_bits());
      }
    }
    if (!span.is_empty()) {
      bin_bits_ = std::max(bin_bits_, TimeSeries::bin_bits_for(span, 2 * most_activity_bins));
      first_bin_ = span.begin_ns >> bin_bits_;
      busy_ns_.resize((span.end_ns >> bin_bits_) - first_bin_ + 1);
    }
    for (const ThreadSummary* thread : threads) add(*thread);
  }

  void add(const ThreadSummary& thread) {
    change_sums(thread, +1);
    by_time_.emplace(thread.self.period, &thread);
  }
  void remove(const ThreadSummary& thread) {
    change_sums(thread, -1);
    by_time_.erase(std::find_if(by_time_.lower_bound(thread.self.period), by_time_.end(),
                                [&](const auto& entry) { return entry.second == &thread; }));
  }

  bool is_empty() const { return by_time_.empty(); }
  const ThreadSummary& busiest() const { return *by_time_.rbegin()->second; }

  /// Whether at least half of the thread's time is spent as the crew's is, function by function.
  bool runs_code_of(const ThreadSummary& thread) const {
    double common = 0;
    for (const auto& [function, period] : thread.hottest_functions)
      common += std::min(static_cast<double>(period) / static_cast<double>(thread.self.period),
                         function_periods_.at(function) / period_);
    return common >= 0.5;
  }

  /// Whether the thread is alive for nine tenths of the crew's time. If samples have no times, only one that
  /// has started others is taken to be.
  bool works_during_life_of(const ThreadSummary& thread) const {
    const double all_ns = std::accumulate(busy_ns_.begin(), busy_ns_.end(), 0.0);
    if (all_ns == 0) return thread.has_started_others;
    if (!thread.has_lifetime && thread.has_started_others) return true;
    double during_ns = 0;
    for (std::size_t bin = 0; bin < busy_ns_.size(); ++bin) {
      if (first_bin_ + bin >= thread.seen.begin_ns >> bin_bits_ &&
          first_bin_ + bin <= thread.seen.end_ns >> bin_bits_)
        during_ns += busy_ns_[bin];
    }
    return during_ns >= 0.9 * all_ns;
  }

  /// The share of the thread's time that lies inside stretches of the crew's work; 1 if samples have no
  /// times. A gap as short as the scheduler's turns does not end a stretch. Of its first and last bin, only
  /// what cannot have fitted before or after the crew's work counts.
  double share_beside(const ThreadSummary& thread) const {
    constexpr std::uint64_t longest_turn_ns = 40'000'000;
    const std::vector<double> own_ns = bins_of(thread);
    std::vector<std::size_t> busy_bins;
    for (std::size_t bin = 0; bin < busy_ns_.size(); ++bin) {
      if (busy_ns_[bin] > 0) busy_bins.push_back(bin);
    }
    double beside_ns = 0;
    for (std::size_t first = 0, last = 0; first < busy_bins.size(); first = ++last) {
      while (last + 1 < busy_bins.size() &&
             (busy_bins[last + 1] - busy_bins[last] - 1) << bin_bits_ <= longest_turn_ns)
        ++last;
      for (std::size_t bin = busy_bins[first]; bin <= busy_bins[last]; ++bin) {
        const bool is_edge = bin == busy_bins[first] || bin == busy_bins[last];
        const double free_ns =
            std::fdim(std::exp2(bin_bits_), busy_ns_[bin] / static_cast<double>(by_time_.size()));
        beside_ns += is_edge ? std::fdim(own_ns[bin], free_ns) : own_ns[bin];
      }
    }
    const double all_ns = std::accumulate(own_ns.begin(), own_ns.end(), 0.0);
    return all_ns > 0 ? beside_ns / all_ns : 1;
  }

 private:
  std::vector<double> bins_of(const ThreadSummary& thread) const {
    std::vector<double> ns(busy_ns_.size());
    for (const TimeSeries& fine : thread.activity) {
      if (fine.is_empty()) continue;
      const TimeSeries series = fine.widened(bin_bits_);
      for (std::size_t bin = 0; bin < ns.size(); ++bin)
        ns[bin] += static_cast<double>(series.ns_in_bin(first_bin_ + bin));
    }
    return ns;
  }

  /// The addends are whole numbers, so that taking one away again leaves no rest.
  void change_sums(const ThreadSummary& thread, double sign) {
    for (std::size_t bin = 0; const double ns : bins_of(thread)) busy_ns_[bin++] += sign * ns;
    for (const auto& [function, period] : thread.hottest_functions)
      function_periods_[function] += sign * static_cast<double>(period);
    period_ += sign * static_cast<double>(thread.self.period);
  }

  unsigned bin_bits_ = 0;
  std::uint64_t first_bin_ = 0;
  std::vector<double> busy_ns_;
  double period_ = 0;
  std::map<CodeAddress, double> function_periods_;
  std::multimap<std::uint64_t, const ThreadSummary*> by_time_;
};

/// If the thread drives the others, the share of its time in which they do not run. It drives them if
///   - it hardly runs while they do, and has started them or runs other code;
///   - it has started them, runs other code, and takes turns with them faster than the bins show; or
///   - it runs other code beside them, for less than a tenth of their time.
std::optional<double> share_as_driver(const ThreadSummary& thread, const Crew& others) {
  const bool is_in_team = !thread.regions.empty() || thread.category_periods[index_of(Category::openmp)] >
                                                         0.1 * static_cast<double>(thread.self.period);
  const bool works_by_stalling = thread.stalled_alone_ns > 0 && !thread.has_started_others;
  if (others.is_empty() || is_in_team || works_by_stalling || thread.lane != 0) return {};
  const bool runs_other_code = !others.runs_code_of(thread);
  if (!(runs_other_code || thread.has_started_others) || !others.works_during_life_of(thread)) return {};

  const double share = others.share_beside(thread);
  const double beside = share * static_cast<double>(thread.self.period);
  const ThreadSummary& worker = others.busiest();
  const auto busiest = static_cast<double>(worker.self.period);
  const bool has_few_samples_beside =
      share * static_cast<double>(thread.self.samples) < 4 && beside < 0.1 * busiest;
  if (share < 0.5 && (beside == 0 || 100 * beside < busiest || has_few_samples_beside)) return 1;
  if (!runs_other_code) return {};
  const SchedulingTimes own = thread.scheduling.value_or(SchedulingTimes{});
  const SchedulingTimes theirs = worker.scheduling.value_or(SchedulingTimes{});
  const bool takes_turns =
      std::min(own.waits, theirs.waits) >= 10 &&
      static_cast<double>(theirs.blocked_ns) >= 0.8 * share * static_cast<double>(own.on_cpu_ns) &&
      static_cast<double>(own.blocked_ns) >= 0.8 * static_cast<double>(theirs.on_cpu_ns);
  if (takes_turns && thread.has_started_others) return 1;
  return beside < 0.1 * busiest ? std::optional(1 - share) : std::nullopt;
}

void tell_drivers_from_workers(const std::vector<ThreadSummary*>& busy) {
  for (ThreadSummary* thread : busy) thread->is_working = true;
  if (busy.size() < 2) return;
  Crew crew({busy.begin(), busy.end()});
  for (ThreadSummary* thread : busy) {
    crew.remove(*thread);
    thread->share_as_driver = share_as_driver(*thread, crew);
    thread->is_working = !thread->share_as_driver;
    if (thread->is_working) crew.add(*thread);
  }
}

}  // namespace

void assign_roles(RankSummary& rank) {
  std::vector<Lane> lanes = lanes_of(rank);
  std::vector<ThreadSummary*> threads;
  for (auto& [tid, thread] : rank.threads) {
    if (thread.lane == 0) threads.push_back(&thread);
  }
  for (Lane& lane : lanes) threads.push_back(&lane.joined);
  tell_drivers_from_workers(busy_threads(threads, rank));
  for (const Lane& lane : lanes) {
    for (ThreadSummary* member : lane.members) member->is_working = lane.joined.is_working;
  }
  Presence workers(rank);
  for (const auto& [tid, thread] : rank.threads) {
    if (thread.is_working) workers.add(thread);
  }
  for (auto& [tid, thread] : rank.threads)
    thread.stalled_alone_ns = thread.share_as_driver ? workers.stalled_alone(thread).first : 0;
  for (auto& [tid, thread] : rank.threads) {
    thread.hottest_functions.clear();
    thread.stalls = thread.lock_waits = TimeSeries();
  }
}

void keep_roles_of_run(const RankSummary& whole, RankSummary& rank) {
  bool has_team = false;
  for (auto& [tid, thread] : rank.threads) {
    const ThreadSummary& usual = whole.threads.at(tid);
    if (!usual.is_working || usual.lane != 0 || thread.share_as_driver ||
        2 * counted_life_ns(thread, rank) < rank.counted_ns())
      continue;
    has_team = thread.is_working = true;
  }
  for (auto& [tid, thread] : rank.threads) {
    if (has_team && whole.threads.at(tid).share_as_driver && std::exchange(thread.is_working, false))
      thread.share_as_driver = 1;
  }
}

ThreadRoles thread_roles(const RankSummary& rank) {
  ThreadRoles roles;
  for (const auto& [tid, thread] : rank.threads) {
    if (thread.is_working) roles.working.push_back(&thread);
    if (thread.share_as_driver) roles.drivers[&thread] = *thread.share_as_driver;
  }
  std::ranges::stable_sort(roles.working, {},
                           [](const ThreadSummary* thread) { return thread->seen.begin_ns; });
  return roles;
}

int most_at_once(const std::vector<const ThreadSummary*>& threads) {
  std::vector<std::pair<std::uint64_t, int>> steps;
  const auto add = [&](const TimeSpan& life) {
    steps.insert(steps.end(), {{life.begin_ns, +1}, {life.end_ns + 1, -1}});
  };
  std::map<std::uint32_t, TimeSpan> lanes;
  for (const ThreadSummary* thread : threads) {
    if (thread->lane != 0) {
      lanes[thread->lane].cover(thread->seen);
    } else {
      add(thread->has_lifetime ? thread->seen : TimeSpan{0, UINT64_MAX - 1});
    }
  }
  for (const auto& [lane, life] : lanes) add(life);
  std::ranges::sort(steps);
  int alive = 0;
  int most = 0;
  for (const auto& [time_ns, step] : steps) most = std::max(most, alive += step);
  return most;
}

double work_outside_regions(const ThreadSummary& thread) {
  double work = work_time(thread.category_periods);
  for (const auto& [region, time] : thread.regions) work -= time.value;
  return work;
}

}  // namespace headroom
