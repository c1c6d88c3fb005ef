#include "analysis/threads/phases.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <ranges>
#include <utility>

#include "analysis/threads/sample_filter.hpp"

namespace headroom {
namespace {

/// MPI_Pcontrol may not be called before MPI_Init. So a pause that soon follows that call also stands for one
/// until its return, which this gives; or else 0.
std::uint64_t end_of_start_up(const TimeSpan& first_pause, const std::vector<PhaseSample>& of_main_thread) {
  constexpr std::uint64_t no_work_ns = 20'000'000;
  constexpr std::uint64_t most_work_ns = 200'000'000;
  constexpr std::uint64_t longest_gap_ns = 1'000'000'000;
  std::uint64_t work_ns = 0;
  for (const PhaseSample& sample : std::views::reverse(of_main_thread)) {
    if (sample.time_ns > first_pause.end_ns) continue;
    if (work_ns > most_work_ns || sample.time_ns + longest_gap_ns < first_pause.begin_ns) break;
    if (sample.marks.starts_mpi) return work_ns <= no_work_ns ? first_pause.begin_ns : sample.time_ns + 1;
    if (sample.time_ns < first_pause.begin_ns && !sample.is_sparse &&
        sample.context.category != Category::mpi)
      work_ns += sample.period;
  }
  return 0;
}

/// GCC does not tell that the fork of an inlined function's region is inlined, and a function may leave the
/// stack by a jump to the runtime. So a call through which the runtime runs only the function's regions is
/// taken for the function.
void mark_forks(const Samples& samples, const NamedLocations& named, std::vector<FrameMarks>& marks) {
  std::map<std::uint32_t, bool> runs_only_its_regions;
  const auto category_at = [&](std::uint32_t location) {
    return named.functions[named.places[location].function].category;
  };
  for (const SampledThread& thread : samples.threads) {
    for (const SampleCount& count : thread.counts) {
      std::uint32_t body = count.leaf;
      bool is_behind_runtime = false;
      for (const std::uint32_t location : samples.call_paths[count.callers]) {
        if (!is_user_code(category_at(location))) {
          is_behind_runtime = is_behind_runtime || category_at(location) == Category::openmp;
          continue;
        }
        if (std::exchange(is_behind_runtime, false) && is_user_code(category_at(body))) {
          bool& is_fork = runs_only_its_regions.try_emplace(location, true).first->second;
          is_fork = is_fork && marks[body].is_its_region;
        }
        body = location;
      }
    }
  }
  for (const auto& [location, is_fork] : runs_only_its_regions)
    marks[location].is_function = marks[location].is_function || is_fork;
}

std::uint64_t summed_period(const std::vector<SampleCount>& counts) {
  std::uint64_t period = 0;
  for (const SampleCount& count : counts) period += count.weight.period;
  return period;
}

/// For a thread too short for its samples to tell. One of them may also stand for other such threads.
void scale_scheduling(SampledThread& thread) {
  const double share = 1 - as_real(thread.left_out_ns) / std::max(as_real(thread.seen.length_ns()), 1.0);
  SchedulingTimes& times = *thread.scheduling;
  for (std::uint64_t* ns : {&times.on_cpu_ns, &times.preempted_ns, &times.blocked_ns})
    *ns = static_cast<std::uint64_t>(share * as_real(*ns));
  times.on_cpu_ns = std::max(times.on_cpu_ns, summed_period(thread.counts));
}

/// The kernel's sums are of a thread's whole life. Of the part that counts, a thread was preempted for the
/// time that has no samples; but never for longer than in all. That is only a bound if waits lack samples
/// too.
void cut_scheduling(const Samples& samples, std::uint64_t all_sampled_waits_ns, SampledThread& thread) {
  constexpr double tolerated_share = 0.05;
  const std::uint64_t life_ns = thread.seen.length_ns() - thread.left_out_ns;
  const std::uint64_t on_cpu_ns = std::min(summed_period(thread.counts), life_ns);
  const std::uint64_t off_cpu_ns = life_ns - on_cpu_ns;
  const std::uint64_t unseen_ns = off_cpu_ns - std::min(summed_period(thread.blocked_counts), off_cpu_ns);
  SchedulingTimes& times = *thread.scheduling;
  times.on_cpu_ns = on_cpu_ns;
  times.preempted_ns = std::min(times.preempted_ns, unseen_ns);
  const double unsampled_waits_ns = std::fdim(as_real(times.blocked_ns), as_real(all_sampled_waits_ns));
  times.is_bound = !samples.blocked_log || std::min(as_real(times.preempted_ns), unsampled_waits_ns) >
                                               tolerated_share * as_real(life_ns);
  times.blocked_ns =
      std::min(times.is_bound ? off_cpu_ns : times.blocked_ns, off_cpu_ns - times.preempted_ns);
}

}  // namespace

PhaseCutter::PhaseCutter(Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                         std::vector<FrameMarks> marks, SampledRun& run)
    : samples_(samples), named_(named), contexts_(contexts), run_(run), marks_of_location_(std::move(marks)) {
  mark_forks(samples, named, marks_of_location_);
  for (const std::vector<std::uint32_t>& path : samples.call_paths) {
    FrameMarks& of_path = marks_of_path_.emplace_back();
    for (const std::uint32_t location : path) of_path.add(marks_of_location_[location]);
  }
  Weight all;
  for (const SampledThread& thread : samples.threads) {
    ranks_[thread.rank].span.cover(thread.seen);
    sampled_waits_ns_.push_back(summed_period(thread.blocked_counts));
    for (const SampleCount& count : thread.counts) all += count.weight;
  }
  mean_period_ = as_real(all.period) / std::max(as_real(all.samples), 1.0);
  for (auto& [rank, counted] : ranks_)
    counted = {counted.span, TimeWindows().complement(), counted.span.length_ns()};
}

bool PhaseCutter::describe(const TimedSample& timed, const SampleLog& log, PhaseSample& sample) {
  const auto ids_of = [](const auto& thread) { return std::pair(thread.pid, thread.tid); };
  const auto thread = std::ranges::lower_bound(samples_.threads, ids_of(timed), {}, ids_of);
  if (thread == samples_.threads.end() || ids_of(*thread) != ids_of(timed)) return false;
  sample = {.thread = static_cast<std::size_t>(thread - samples_.threads.begin()),
            .time_ns = timed.time_ns + samples_.clock_offset_ns,
            .period = timed.period,
            .is_blocked = &log == samples_.blocked_log.get(),
            .is_sparse = &log == samples_.stack_log.get(),
            .marks = marks_of_path_[timed.callers],
            .context = contexts_.context_of(named_.places[timed.leaf].function, timed.callers)};
  sample.marks.add(marks_of_location_[timed.leaf]);
  return true;
}

void PhaseCutter::for_each_sample(const std::function<void(const PhaseSample&)>& visit) {
  for (const SampleLog* log : {samples_.log.get(), samples_.stack_log.get(), samples_.blocked_log.get()}) {
    if (!log) continue;
    log->for_each([&](const TimedSample& timed) {
      if (PhaseSample sample; describe(timed, *log, sample)) visit(sample);
    });
  }
}

void PhaseCutter::reweigh(const std::function<double(const PhaseSample&)>& factor_of) {
  for (std::unique_ptr<SampleLog>* log : {&samples_.log, &samples_.stack_log, &samples_.blocked_log}) {
    if (!*log) continue;
    auto kept = std::make_unique<SampleLog>();
    (*log)->for_each([&](TimedSample timed) {
      PhaseSample sample;
      const double factor = describe(timed, **log, sample) ? factor_of(sample) : 0;
      timed.period = static_cast<std::uint64_t>(std::llround(factor * as_real(timed.period)));
      if (timed.period > 0) kept->add(timed);
    });
    *log = std::move(kept);
  }
  if (samples_.timeline) {
    samples_.timeline = std::make_unique<SampleLog>();
    samples_.log->for_each([&](const TimedSample& timed) { samples_.timeline->add(timed); });
  }
  count_within({{0, UINT64_MAX}}, samples_);
}

// A sample tells of one instant, and stands for others like it. Only a long wait really fills its period.
double PhaseCutter::share_in(const TimeWindows& windows, const PhaseSample& sample) const {
  constexpr double shortest_whole_wait_ns = 10e6;
  if (!sample.is_blocked || as_real(sample.period) < std::max(2.5 * mean_period_, shortest_whole_wait_ns))
    return windows.contains(sample.time_ns) ? 1 : 0;
  return as_real(
             windows.overlap_ns({sample.time_ns - std::min(sample.period, sample.time_ns), sample.time_ns})) /
         as_real(sample.period);
}

std::vector<TimeSpan> PhaseCutter::waits_for_paused_ranks(
    const std::vector<PhaseSample>& of_main_thread) const {
  std::vector<PhaseSample> dense = of_main_thread;
  std::erase_if(dense, [](const PhaseSample& sample) { return sample.is_sparse; });
  const auto is_in_mpi = [](const PhaseSample& sample) { return sample.context.category == Category::mpi; };
  std::vector<TimeSpan> waits;
  const TimeWindows pauses(samples_.pauses_of_run);
  const TimeWindows own_pauses(samples_.pauses);
  for (const TimeSpan& pause : pauses.spans()) {
    auto end = std::ranges::lower_bound(dense, pause.end_ns, {}, &PhaseSample::time_ns);
    if (end != dense.end() && end->is_blocked && end->time_ns < pause.end_ns + end->period) ++end;
    auto first = end;
    while (first != dense.begin() && first[-1].time_ns >= pause.begin_ns && is_in_mpi(first[-1])) --first;
    // One sample on a CPU may be of any short call.
    if (first == end || (end - first == 1 && !first->is_blocked)) continue;
    if (own_pauses.contains(end[-1].time_ns)) continue;
    const bool was_in_mpi = first == dense.begin() || is_in_mpi(first[-1]);
    waits.push_back(
        {was_in_mpi ? pause.begin_ns : std::max(pause.begin_ns, first[-1].time_ns + 1), pause.end_ns});
  }
  return waits;
}

void PhaseCutter::cut_pauses() {
  if (samples_.pauses.empty() && samples_.pauses_of_run.empty()) return;
  // Of a rank's processes, a wrapper script's has the least time.
  std::map<int, std::pair<std::uint64_t, std::size_t>> main_threads;
  for (std::size_t index = 0; const SampledThread& thread : samples_.threads) {
    if (thread.tid == thread.pid)
      main_threads[thread.rank] = std::max(main_threads[thread.rank], {summed_period(thread.counts), index});
    ++index;
  }
  std::map<int, std::vector<PhaseSample>> of_main_threads;
  for_each_sample([&](const PhaseSample& sample) {
    const int rank = samples_.threads[sample.thread].rank;
    if (sample.thread == main_threads[rank].second) of_main_threads[rank].push_back(sample);
  });
  for (auto& [rank, counted] : ranks_) {
    std::vector<PhaseSample>& of_main_thread = of_main_threads[rank];
    std::ranges::stable_sort(of_main_thread, {}, &PhaseSample::time_ns);
    std::vector<TimeSpan> pauses = waits_for_paused_ranks(of_main_thread);
    pauses.insert(pauses.end(), samples_.pauses.begin(), samples_.pauses.end());
    const auto first = std::ranges::min_element(pauses, {}, &TimeSpan::begin_ns);
    if (first != pauses.end()) pauses.push_back({0, end_of_start_up(*first, of_main_thread)});
    counted.windows = TimeWindows(std::move(pauses)).complement();
    counted.ns = counted.windows.overlap_ns(counted.span);
  }
  for (SampledThread& thread : samples_.threads)
    thread.left_out_ns = thread.seen.length_ns() - ranks_.at(thread.rank).windows.overlap_ns(thread.seen);
  reweigh([&](const PhaseSample& sample) {
    return share_in(ranks_.at(samples_.threads[sample.thread].rank).windows, sample);
  });
}

void PhaseCutter::finish() {
  constexpr double fewest_periods_of_life = 10;
  constexpr std::size_t few_stretches = 10;
  constexpr double fewest_samples_of_stretch = 5;
  for (std::size_t index = 0; index < samples_.threads.size(); ++index) {
    SampledThread& thread = samples_.threads[index];
    if (!thread.scheduling) continue;
    if (as_real(thread.seen.length_ns()) < fewest_periods_of_life * mean_period_) {
      scale_scheduling(thread);
    } else if (thread.left_out_ns > 0) {
      cut_scheduling(samples_, sampled_waits_ns_[index], thread);
    }
  }
  for (const auto& [rank, counted] : ranks_) {
    RankSummary& summary = run_.ranks.at(rank);
    summary.left_out_ns = counted.span.length_ns() - counted.ns;
    if (summary.left_out_ns == 0) continue;
    summary.counted = counted.windows.intersection(TimeWindows({counted.span})).spans();
    TimeSeries series(counted.span, TimeSeries::bin_bits_for(counted.span, most_usage_bins));
    for (const TimeSpan& span : summary.counted) series.add(span.begin_ns, span.end_ns, 1);
    const std::size_t stretches = summary.counted.size();
    run_.phase.merge({.has_short_stretches =
                          stretches > few_stretches &&
                          as_real(counted.ns) < fewest_samples_of_stretch * mean_period_ * as_real(stretches),
                      .counted_by_clock = {{samples_.clock, std::move(series)}}});
  }
}

}  // namespace headroom
