#include "analysis/mpi/trace_use.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"

namespace headroom::efficiency {
namespace {

/// Sums over threads, in the trace's unit.
struct WorkSums {
  double threads = 0;  ///< that compute
  double useful = 0;
  double uncounted = 0;
  double instructions = 0;
  double cycles = 0;
  std::size_t mpi_ranks = 0;
  std::size_t mpi_threads = 0;
  bool lacks_calls = false;
  std::string useful_gap, mpi_gap;

  WorkSums(const Trace& trace, const TraceWork& work) : useful_gap(work.notes.times_gap) {
    std::set<ObjectIndex> calling_tasks;
    for (const auto& [index, thread] : work.threads) {
      if (thread.mpi_call_count > 0)
        calling_tasks.insert(trace.layout.containing(TraceLevel::thread, index, TraceLevel::task));
      mpi_threads += thread.mpi_call_count > 0 ? 1 : 0;
      if (work.matters(thread.faults.doubtful_useful))
        useful_gap = "States of a thread overlap, so its useful time is not known.";
      if (work.matters(thread.faults.doubtful_mpi))
        mpi_gap = "The trace does not tell how long some MPI calls last.";
      lacks_calls = lacks_calls || thread.faults.counts[EventFaults::missing_enter] > 0;
      if (thread.useful == 0) continue;
      threads += 1;
      useful += as_real(thread.useful);
      uncounted += as_real(thread.uncounted);
      instructions += thread.instructions;
      cycles += thread.cycles;
    }
    mpi_ranks = calling_tasks.size();
    if (mpi_gap.empty()) mpi_gap = useful_gap;
  }
};

constexpr std::string_view cut_off_gap = "The trace is cut off.";

class ThreadTabulator {
 public:
  ThreadTabulator(const std::string& run, const Trace& trace, const TraceWork& work)
      : run_(run),
        trace_(trace),
        work_(work),
        sums_(trace, work),
        seconds_(trace.scale_to(TimeUnit::seconds)),
        end_(as_real(work.end)) {}

  Tables tables() const {
    Tables tables;
    if (sums_.threads > 0) {
      tables.add(threads_table());
      tables.add(counters_table());
    }
    tables.add(of_run(run_, diagnostics().table()));
    return tables;
  }

 private:
  bool is_partial() const { return work_.end < trace_.end(); }

  Table counters_table() const {
    const bool has_counters = sums_.instructions > 0 && sums_.cycles > 0;
    const std::string ratio_gap =
        has_counters ? sums_.useful_gap : "The trace lacks the counters PAPI_TOT_INS and PAPI_TOT_CYC.";
    const std::string gap = has_counters && sums_.uncounted > 0.01 * sums_.useful
                                ? "The counters miss over 1% of the useful time."
                                : ratio_gap;
    MetricRows metrics(run_, "");
    metrics.add("useful_instructions", sums_.instructions, is_partial() ? cut_off_gap : gap);
    metrics.add("useful_cycles", sums_.cycles, is_partial() ? cut_off_gap : gap);
    metrics.add("ipc", sums_.instructions / sums_.cycles, ratio_gap);
    metrics.add("frequency_ghz", 1e-9 * sums_.cycles / seconds_(sums_.useful), gap);
    return metrics.table();
  }

  Table threads_table() const {
    std::vector<TraceThreadRow> rows;
    for (const auto& [index, thread] : work_.threads) {
      const bool knows_useful =
          work_.notes.times_gap.empty() && !work_.matters(thread.faults.doubtful_useful);
      const bool knows_mpi = sums_.mpi_threads > 0 && !work_.matters(thread.faults.doubtful_mpi);
      // A doubt too small to matter must still not make the two longer than the trace.
      const TraceTime in_mpi =
          knows_useful ? std::min(thread.in_mpi, work_.end - thread.useful) : thread.in_mpi;
      rows.push_back({.run = run_,
                      .rank = trace_.layout.containing(TraceLevel::thread, index, TraceLevel::task),
                      .thread = trace_.object_label(TraceLevel::thread, index),
                      .useful_s = knows_useful ? seconds_(as_real(thread.useful)) : absent,
                      .mpi_s = knows_mpi ? seconds_(as_real(in_mpi)) : absent,
                      .ipc = knows_useful && thread.cycles > 0 && thread.instructions > 0
                                 ? thread.instructions / thread.cycles
                                 : absent});
    }
    return rows;
  }

  /// Names the first place in each of the first few threads that have the fault.
  void report(EventFaults::Kind fault, DiagnosticCode code, std::string_view what, std::string_view outcome,
              Diagnostics& diagnostics) const {
    constexpr std::size_t most_places = 5;
    Texts places;
    std::uint64_t count = 0;
    bool is_negligible = fault >= EventFaults::useful_in_call;
    for (const auto& [index, thread] : work_.threads) {
      if (thread.faults.counts[fault] == 0) continue;
      count += thread.faults.counts[fault];
      is_negligible = is_negligible &&
                      !work_.matters(fault == EventFaults::useful_in_call ? thread.faults.doubtful_mpi
                                                                          : thread.faults.doubtful_useful);
      if (places.size() == most_places) continue;
      places.push_back(fmt::format("rank {} ({}) at {:.9g} s",
                                   trace_.layout.containing(TraceLevel::thread, index, TraceLevel::task),
                                   trace_.object_label(TraceLevel::thread, index),
                                   seconds_(as_real(thread.faults.first_times[fault]))));
    }
    if (count == 0) return;
    diagnostics.add(
        is_negligible ? Severity::note : Severity::warning, code,
        fmt::format("{}: {}, on {}{}. {}", trace_.source, what, joined(places, ", "),
                    count > places.size() ? fmt::format(" and in {} more places", count - places.size()) : "",
                    is_negligible ? "That is under 0.1% of the trace" : outcome),
        count);
  }

  Diagnostics diagnostics() const {
    Diagnostics diagnostics;
    report(EventFaults::missing_leave, "missing_leave", "an MPI call has no leave event",
           "It ends where the thread's states say, and has no time if they do not. Views show it until the "
           "next call, as Paraver does",
           diagnostics);
    report(
        EventFaults::missing_enter, "missing_enter", "an MPI call has a leave event but no enter event",
        "It is listed as [no enter event], from where the thread's states say, and the trace is not replayed",
        diagnostics);
    report(EventFaults::useful_in_call, "running_in_mpi",
           "a thread is in the state Running during an MPI call",
           "Its time in MPI, and the figures that rest on that, are absent", diagnostics);
    report(EventFaults::overlapping_states, "overlapping_states", "the state Running overlaps another state",
           "The thread's useful time, and the figures that rest on that, are absent", diagnostics);
    if (sums_.threads == 0) {
      diagnostics.add(
          Severity::note, "no_running_state",
          "no thread of the trace is ever in the state Running (1), so it has no efficiency factors");
    } else if (is_partial()) {
      diagnostics.add(Severity::warning, "partial_factors",
                      fmt::format("the trace stops short, so its efficiency factors and views cover only the "
                                  "first {:.4g} s of {:.4g} s",
                                  seconds_(end_), seconds_(as_real(trace_.end()))));
    } else if (as_real(trace_.last_record_time) < 0.99 * end_) {
      diagnostics.add(
          Severity::warning, "idle_end",
          fmt::format("the trace's header gives it {:.4g} s, but its records stop at {:.4g} s; the rest "
                      "counts as idle time",
                      seconds_(end_), seconds_(as_real(trace_.last_record_time))));
    }
    return diagnostics;
  }

  const std::string& run_;
  const Trace& trace_;
  const TraceWork& work_;
  WorkSums sums_;
  TimeScale seconds_;
  double end_;
};

}  // namespace

int working_count(TraceLevel level, const Trace& trace, const TraceWork& work) {
  std::set<ObjectIndex> running;
  for (const auto& [index, thread] : work.threads) {
    if (thread.useful > 0) running.insert(trace.layout.containing(TraceLevel::thread, index, level));
  }
  return static_cast<int>(running.empty() ? trace.layout.count(level) : running.size());
}

std::pair<std::string, std::string> gaps_of_trace(const Trace& trace, const TraceWork& work) {
  const WorkSums sums(trace, work);
  for (const std::string& gap :
       {sums.mpi_gap, work.notes.waits_gap,
        std::string(sums.lacks_calls ? "An MPI call has no enter event, so what it waits for is not known."
                                     : ""),
        std::string(sums.mpi_ranks == 0 ? "The trace has no MPI calls to replay." : "")}) {
    if (!gap.empty()) return {gap, gap};
  }
  if (sums.mpi_threads > sums.mpi_ranks) return {"", std::string(several_threads_gap)};
  if (work.has_untraceable_calls) return {"", std::string(untraceable_gap)};
  return {"", work.notes.messages_gap};
}

void complete_summary(const Trace& trace, const TraceWork& work, TraceTime total, TraceTime ideal,
                      MpiSummary& summary) {
  const WorkSums sums(trace, work);
  const TimeScale seconds = trace.scale_to(TimeUnit::seconds);
  ParallelUse& use = summary.use;
  for (const auto& [index, thread] : work.threads) {
    use.threads.push_back(
        {static_cast<int>(trace.layout.containing(TraceLevel::thread, index, TraceLevel::task)),
         seconds(as_real(thread.useful)),
         thread.mpi_call_count > 0 ? seconds(as_real(thread.in_mpi)) : absent});
  }
  for (const auto& [name, time] : work.doubtful_by_call) summary.calls[name].is_in_doubt = work.matters(time);
  summary.elapsed_s = use.total_s = seconds(as_real(total));
  use.ideal_s = seconds(as_real(ideal));
  use.useful_gap = sums.useful_gap;
  use.mpi_gap = sums.mpi_gap;
  if (work.end < trace.end()) use.total_gap = cut_off_gap;
}

Tables thread_tables(const std::string& run, const Trace& trace, const TraceWork& work) {
  return ThreadTabulator(run, trace, work).tables();
}

}  // namespace headroom::efficiency
