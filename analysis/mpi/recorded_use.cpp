#include "analysis/mpi/recorded_use.hpp"

#include "analysis/model/time_windows.hpp"

namespace headroom::efficiency {
namespace {

/// A rank's working threads by their samples, each under its tid or that of its lane. A driver works while
/// the others do not, so its time goes to the first of them.
std::map<std::uint32_t, ParallelUse::Thread> sampled_threads(int number, const RankSummary& rank) {
  std::map<std::uint32_t, ParallelUse::Thread> threads;
  double driving_s = 0;
  for (const auto& [tid, thread] : rank.threads) {
    driving_s += 1e-9 * as_real(thread.useful_ns) * thread.share_as_driver.value_or(0);
    if (!thread.is_working) continue;
    ParallelUse::Thread& sum =
        threads.try_emplace(thread.lane != 0 ? thread.lane : tid, ParallelUse::Thread{number}).first->second;
    sum.useful_s += 1e-9 * as_real(thread.useful_ns);
    if (thread.in_mpi_ns > 0) sum.mpi_s = or_zero(sum.mpi_s) + 1e-9 * as_real(thread.in_mpi_ns);
  }
  if (!threads.empty()) threads.begin()->second.useful_s += driving_s;
  return threads;
}

void add_threads_of_rank(const RankSummary& rank, std::span<const CallingThread> callers, ParallelUse& use) {
  const CallingThread& main = callers.front();
  std::map<std::uint32_t, ParallelUse::Thread> others = sampled_threads(main.rank, rank);
  others.erase(main.tid);
  const auto sampled = rank.threads.find(main.tid);
  const double in_runtime_s =
      others.empty() || sampled == rank.threads.end() ? 0 : 1e-9 * as_real(sampled->second.in_runtime_ns);
  use.threads.push_back({main.rank, std::fdim(main.span_s - main.mpi_s, in_runtime_s), main.mpi_s});
  for (auto& [tid, thread] : others) {
    const auto caller = std::ranges::find(callers, tid, &CallingThread::tid);
    thread.mpi_s = caller == callers.end() ? absent : caller->mpi_s;
    thread.useful_s = std::min(thread.useful_s, main.span_s - or_zero(thread.mpi_s));
    use.threads.push_back(thread);
  }
}

}  // namespace

std::vector<CallingThread> calling_threads(const std::vector<RecordedRank>& ranks) {
  std::vector<CallingThread> callers;
  for (const RecordedRank& rank : ranks) {
    const RecordedMpi& mpi = rank.mpi;
    const double span_s =
        1e-9 * as_real(mpi.span.length_ns() - TimeWindows(rank.pauses).overlap_ns(mpi.span));
    for (const RecordedMpi::Thread& thread : mpi.threads) {
      CallingThread& caller = callers.emplace_back(CallingThread{mpi.rank, thread.tid, span_s});
      for (const auto& [key, total] : thread.totals) {
        const RegionRole role = role_of_mpi_call(mpi.sites[key.second].call);
        if (role != RegionRole::start_or_end) caller.mpi_s += 1e-9 * as_real(total.time);
        if (role == RegionRole::file_access) caller.file_s += 1e-9 * as_real(total.time);
      }
    }
  }
  return callers;
}

WaitingOutcome gaps_of_recording(const RecordedEvents& events) {
  WaitingOutcome outcome;
  if (!events.has_all_ranks()) {
    outcome.replay_gap = outcome.waits_gap = "Some ranks left no record of their MPI calls.";
  } else if (!events.has_all_events()) {
    outcome.replay_gap = outcome.waits_gap = "The MPI events of some ranks are missing or damaged.";
  } else if (events.facts().size() > events.outlines().size()) {
    outcome.replay_gap = several_threads_gap;
  } else if (std::ranges::any_of(events.outlines(), &RankOutline::has_untraceable_calls)) {
    outcome.replay_gap = untraceable_gap;
  }
  return outcome;
}

void complete_summary(const SampledRun& run, const std::vector<CallingThread>& callers, bool has_all_ranks,
                      const WaitingOutcome& outcome, MpiSummary& summary) {
  ParallelUse& use = summary.use;
  use.total_s = 0;
  double ideal_sum_s = 0;
  for (auto first = callers.begin(), end = first; first != callers.end(); first = end) {
    while (end != callers.end() && end->rank == first->rank) ++end;
    add_threads_of_rank(run.ranks.at(first->rank), {first, end}, use);
    use.total_s = std::max(use.total_s, first->span_s);
    ideal_sum_s += first->span_s - first->mpi_s + first->file_s;
  }
  // The replay of a part gives each rank's waits but no end. All ranks end together, so their mean does.
  for (const auto& [name, call] : summary.calls) ideal_sum_s += static_cast<double>(call.ideal_wait_s.sum);
  use.ideal_s = outcome.is_thinned ? std::min(ideal_sum_s / as_real(callers.size()), use.total_s)
                                   : use.total_s - 1e-9 * as_real(outcome.measured_end - outcome.ideal_end);
  if (!has_all_ranks) use.useful_gap = outcome.waits_gap;
  outcome.describe(summary);
}

std::optional<MpiSummary> summary_of_samples(const Measurement& measured) {
  const SampledRun& run = *measured.samples;
  const RunInfo& info = measured.info;
  if (run.facts->unit != PeriodUnit::nanoseconds || !run.filter.empty() || !measured.system.has_all_ranks ||
      !info.elapsed_gap.empty() || run.is_cut_short || run.lost_records + run.throttlings > 0)
    return std::nullopt;
  MpiSummary summary;
  ParallelUse& use = summary.use;
  use.total_s = info.elapsed_s;
  use.replay_gap = "The run has no MPI events to replay.";
  for (const auto& [number, rank] : run.ranks) {
    for (auto [tid, thread] : sampled_threads(number, rank)) {
      thread.useful_s = std::min(thread.useful_s, use.total_s);
      use.threads.push_back(thread);
    }
  }
  return use.threads.size() > 1 ? std::optional(std::move(summary)) : std::nullopt;
}

}  // namespace headroom::efficiency
