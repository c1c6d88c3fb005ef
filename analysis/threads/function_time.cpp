// Which of a rank's time lies under one function.
//
// A thread that calls the function tells by its own stacks, and its samples' periods add up to the time
// without bias, however short the calls are. Other threads follow the callers that take longest, the leaders:
//   - A sample in an OpenMP region counts if the leaders' nearest sample in that region does. So a region
//   that
//     only other code runs never counts, however fast the two alternate.
//   - Other work counts if the leaders' nearest sample does.
//   - Idling outside regions fills up the rest of the thread's time.

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/threads/phases.hpp"

namespace headroom {

struct CallerStep {
  std::uint64_t time_ns = 0;
  std::uint64_t period = 0;
  std::uint32_t region = CallingContext::no_region;
  bool is_blocked = false;
  bool is_within = false;
  bool is_truncated = false;

  std::uint64_t begin_ns() const { return time_ns - std::min(period, time_ns); }
};

struct CallingThread {
  std::vector<CallerStep> steps;  ///< in order
  TimeSpan span;                  ///< from its first sample in the function to its last
  double within_ns = 0;
  double unseen_ns = 0;  ///< that may or may not be in the function
  bool is_leader = false;

  /// Time without samples, such as that of preemption, is shared by the two samples on a CPU around it.
  void measure(const SampledThread& thread, const TimeWindows& unpaused, double mean_period) {
    std::ranges::stable_sort(steps, {}, &CallerStep::time_ns);
    // By the number of those two that are in the function.
    std::array<double, 3> unsampled_ns{};
    double rest_ns = 0;
    std::size_t last_within = 0;
    for (std::uint64_t last_ns = thread.seen.begin_ns; const CallerStep& step : steps) {
      rest_ns += as_real(unpaused.overlap_ns({last_ns, step.time_ns})) - as_real(step.period);
      last_ns = step.time_ns;
      if (step.is_within) {
        span.cover({step.begin_ns(), step.time_ns});
        within_ns += as_real(step.period);
      }
      if (step.is_blocked) continue;
      const std::size_t within = step.is_within ? 1 : 0;
      unsampled_ns[std::exchange(last_within, within) + within] += std::exchange(rest_ns, 0);
    }
    within_ns += std::max(unsampled_ns[2] + unsampled_ns[1] / 2, 0.0);
    unsampled_ns[last_within] +=
        rest_ns + as_real(unpaused.overlap_ns({steps.back().time_ns, thread.seen.end_ns}));
    // What is no preemption may be a wait or a system call, in the function or beside it.
    const double beside_ns = unsampled_ns[1] + unsampled_ns[2];
    const double unexplained_ns =
        beside_ns + unsampled_ns[0] - (thread.scheduling ? as_real(thread.scheduling->preempted_ns) : 0);
    constexpr double edge_samples = 3;
    unseen_ns = std::fdim(std::min(beside_ns, unexplained_ns) + truncated_ns(), edge_samples * mean_period);
  }

  /// The function may be in the lost part of a stack. A few such stacks far from it say nothing.
  double truncated_ns() const {
    constexpr double few_share = 0.05;
    double all_ns = 0;
    double lost_ns = 0;
    double near_ns = 0;
    for (const CallerStep& step : steps) {
      all_ns += as_real(step.period);
      if (!step.is_truncated || step.is_within) continue;
      lost_ns += as_real(step.period);
      if (span.begin_ns <= step.time_ns && step.time_ns <= span.end_ns) near_ns += as_real(step.period);
    }
    return lost_ns > few_share * all_ns ? lost_ns : near_ns;
  }

  /// The times that are nearer to a sample in the function than to any other.
  void add_windows(std::vector<TimeSpan>& windows) const {
    const auto edge_before = [this](std::size_t index) {
      if (index == steps.size()) return steps.back().time_ns + 1;
      const CallerStep& step = steps[index];
      if (index == 0) return step.begin_ns();
      const std::uint64_t last_ns = steps[index - 1].time_ns;
      if (step.is_blocked) return std::max(last_ns + 1, step.begin_ns());
      return last_ns + 1 + (steps[index - 1].is_blocked ? 0 : (step.time_ns - last_ns) / 2);
    };
    for (std::size_t index = 0; index < steps.size(); ++index) {
      if (steps[index].is_within) windows.push_back({edge_before(index), edge_before(index + 1)});
    }
  }
};

namespace {

bool is_under_function(const FrameMarks& marks) { return marks.is_function || marks.is_its_region; }

/// Callers that follow each other add up. Of those that run side by side, the longest decide.
void choose_leaders(std::map<std::size_t, CallingThread>& callers) {
  struct Lane {
    double ns = 0;
    std::vector<CallingThread*> callers;
  };
  std::vector<CallingThread*> by_begin;
  by_begin.reserve(callers.size());
  for (auto& [index, caller] : callers) by_begin.push_back(&caller);
  std::ranges::stable_sort(by_begin, {}, [](const CallingThread* caller) { return caller->span.begin_ns; });
  std::vector<Lane> lanes;
  for (CallingThread* caller : by_begin) {
    // A span starts one period before its first sample, which may be before the thread did.
    const std::uint64_t first_ns = std::ranges::find(caller->steps, true, &CallerStep::is_within)->time_ns;
    const std::uint64_t begin_ns = caller->span.begin_ns + (first_ns - caller->span.begin_ns) / 2;
    auto lane = std::ranges::find_if(
        lanes, [&](const Lane& each) { return each.callers.back()->span.end_ns <= begin_ns; });
    if (lane == lanes.end()) lane = lanes.emplace(lanes.end());
    lane->ns += caller->within_ns;
    lane->callers.push_back(caller);
  }
  if (lanes.empty()) return;
  for (CallingThread* caller : std::ranges::max_element(lanes, {}, &Lane::ns)->callers)
    caller->is_leader = true;
}

}  // namespace

/// Of one rank. Threads go by their index.
class PhaseCutter::FunctionTime {
 public:
  /// The first pass.
  void tally(const PhaseSample& sample) {
    if (sample.marks.is_function) in_function_[sample.thread] += as_real(sample.period);
    if (sample.marks.is_its_region) in_its_regions_[sample.thread] += as_real(sample.period);
  }

  /// The thread that forks a region may have no sample in it.
  bool find_callers() {
    const std::map<std::size_t, double>& times = in_function_.empty() ? in_its_regions_ : in_function_;
    double most = 0;
    for (const auto& [thread, ns] : times) most = std::max(most, ns);
    for (const auto& [thread, ns] : times) {
      if (ns >= most / 100) callers_[thread];
    }
    return !callers_.empty();
  }

  /// The second pass.
  void follow(const PhaseSample& sample) {
    if (const auto caller = callers_.find(sample.thread); caller != callers_.end())
      caller->second.steps.push_back({sample.time_ns, sample.period, sample.context.region, sample.is_blocked,
                                      is_under_function(sample.marks), sample.marks.is_truncation});
  }

  /// Narrows `counted` down, and returns the share of its time that is in doubt.
  double measure(const PhaseCutter& cutter, CountedTime& counted) {
    for (auto& [thread, caller] : callers_)
      caller.measure(cutter.samples_.threads[thread], counted.windows, cutter.mean_period_);
    choose_leaders(callers_);
    std::vector<TimeSpan> windows;
    double within_ns = 0;
    double unseen_ns = 0;
    for (const auto& [thread, caller] : callers_) {
      if (!caller.is_leader) continue;
      within_ns += caller.within_ns;
      unseen_ns += caller.unseen_ns;
      caller.add_windows(windows);
      for (const CallerStep& step : caller.steps) {
        if (step.region != CallingContext::no_region)
          votes_by_region_[step.region].emplace_back(step.time_ns, step.is_within);
      }
    }
    for (auto& [region, votes] : votes_by_region_) std::ranges::sort(votes);
    counted.windows = counted.windows.intersection(TimeWindows(std::move(windows)));
    counted.ns = std::min(counted.ns, static_cast<std::uint64_t>(within_ns));
    stretch_ = as_real(counted.ns) / std::max(as_real(counted.windows.overlap_ns(counted.span)), 1.0);
    return unseen_ns / std::max(within_ns, 1.0);
  }

  /// The third pass. `share` is the part of the sample that lies in the windows.
  void balance(const PhaseSample& sample, double share) {
    Idling& idling = idling_[sample.thread];
    const double period = as_real(sample.period);
    const std::optional<double> factor = known_factor(sample, share);
    idling.wanted_ns += period * (share * stretch_ - factor.value_or(0));
    if (factor) return;
    idling.in_windows_ns += period * share;
    idling.all_ns += period;
  }

  double factor_of(const PhaseSample& sample, double share) const {
    if (const std::optional<double> factor = known_factor(sample, share)) return *factor;
    const Idling& idling = idling_.at(sample.thread);
    return share > 0 ? share * std::clamp(idling.wanted_ns, 0.0, idling.all_ns) / idling.in_windows_ns : 0;
  }

  std::uint64_t counted_life_ns(std::size_t index, const SampledThread& thread,
                                const CountedTime& counted) const {
    double ns = stretch_ * as_real(counted.windows.overlap_ns(thread.seen));
    if (const auto caller = callers_.find(index); caller != callers_.end())
      ns = std::max(caller->second.within_ns, caller->second.is_leader ? 0 : ns);
    return std::min(
        {static_cast<std::uint64_t>(ns), counted.ns, thread.seen.length_ns() - thread.left_out_ns});
  }

 private:
  using Vote = std::pair<std::uint64_t, bool>;
  struct Idling {
    double wanted_ns = 0;
    double in_windows_ns = 0;
    double all_ns = 0;
  };

  /// None for idling.
  std::optional<double> known_factor(const PhaseSample& sample, double share) const {
    if (is_under_function(sample.marks)) return 1;
    const bool is_idle = sample.is_blocked || sample.context.category == Category::openmp;
    if (const auto caller = callers_.find(sample.thread); caller != callers_.end())
      return is_idle && !caller->second.is_leader ? std::nullopt : std::optional(0.0);
    const auto found = votes_by_region_.find(sample.context.region);
    if (found == votes_by_region_.end()) return is_idle ? std::nullopt : std::optional(share);
    const std::vector<Vote>& votes = found->second;
    auto nearest = std::ranges::lower_bound(votes, sample.time_ns, {}, &Vote::first);
    if (nearest == votes.end() ||
        (nearest != votes.begin() && sample.time_ns - nearest[-1].first < nearest->first - sample.time_ns))
      --nearest;
    return nearest->second ? 1 : 0;
  }

  std::map<std::size_t, double> in_function_;
  std::map<std::size_t, double> in_its_regions_;
  std::map<std::size_t, CallingThread> callers_;
  std::map<std::uint32_t, std::vector<Vote>> votes_by_region_;
  std::map<std::size_t, Idling> idling_;
  double stretch_ = 1;  ///< the rank's time in the function over the length of its windows
};

bool PhaseCutter::cut_to_function() {
  std::map<int, FunctionTime> times;
  const auto rank_of = [&](const PhaseSample& sample) { return samples_.threads[sample.thread].rank; };
  const auto share_of = [&](const PhaseSample& sample) {
    return share_in(ranks_.at(rank_of(sample)).windows, sample);
  };
  for_each_sample([&](const PhaseSample& sample) { times[rank_of(sample)].tally(sample); });
  bool is_seen = false;
  for (auto& [rank, time] : times) is_seen = time.find_callers() || is_seen;
  for_each_sample([&](const PhaseSample& sample) { times[rank_of(sample)].follow(sample); });
  for (auto& [rank, counted] : ranks_)
    run_.phase.unseen_share = std::max(run_.phase.unseen_share, times[rank].measure(*this, counted));
  for_each_sample(
      [&](const PhaseSample& sample) { times[rank_of(sample)].balance(sample, share_of(sample)); });
  reweigh(
      [&](const PhaseSample& sample) { return times[rank_of(sample)].factor_of(sample, share_of(sample)); });
  for (std::size_t index = 0; SampledThread & thread : samples_.threads)
    thread.left_out_ns =
        thread.seen.length_ns() - times[thread.rank].counted_life_ns(index++, thread, ranks_.at(thread.rank));
  run_.phase.has_seen_function = run_.phase.has_seen_function || is_seen;
  return is_seen;
}

}  // namespace headroom
