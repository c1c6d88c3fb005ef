#include "analysis/mpi/factors.hpp"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom::efficiency {
namespace {

/// Sums over threads, in the trace's unit. "Outside" is a rank's time outside MPI.
struct WorkSums {
  double threads = 0;
  double useful = 0;
  double most_useful = 0;
  double uncounted = 0;
  double instructions = 0;
  double cycles = 0;
  double mpi_ranks = 0;
  double mpi_threads = 0;
  double threads_of_mpi_ranks = 0;
  double outside_by_threads = 0;  ///< each rank's, times its threads
  double most_outside = 0;
  TraceTime doubtful_useful = 0;  ///< these two of the thread that has most
  TraceTime doubtful_mpi = 0;
  bool lacks_calls = false;

  WorkSums(const Trace& trace, const TraceWork& work) {
    struct Rank {
      double threads = 0;
      double outside = absent;  ///< of its first thread that calls MPI
    };
    std::map<ObjectIndex, Rank> ranks;
    for (const auto& [index, thread] : work.threads) {
      Rank& rank = ranks[trace.layout.containing(TraceLevel::thread, index, TraceLevel::task)];
      if (thread.mpi_call_count > 0 && is_absent(rank.outside))
        rank.outside = as_real(work.end - thread.in_mpi);
      mpi_threads += thread.mpi_call_count > 0 ? 1 : 0;
      doubtful_useful = std::max(doubtful_useful, thread.faults.doubtful_useful);
      doubtful_mpi = std::max(doubtful_mpi, thread.faults.doubtful_mpi);
      lacks_calls = lacks_calls || thread.faults.counts[EventFaults::missing_enter] > 0;
      if (thread.useful == 0) continue;
      rank.threads += 1;
      threads += 1;
      useful += as_real(thread.useful);
      most_useful = std::max(most_useful, as_real(thread.useful));
      uncounted += as_real(thread.uncounted);
      instructions += thread.instructions;
      cycles += thread.cycles;
    }
    for (const auto& [task, rank] : ranks) {
      if (is_absent(rank.outside)) continue;
      mpi_ranks += 1;
      threads_of_mpi_ranks += rank.threads;
      outside_by_threads += rank.outside * rank.threads;
      most_outside = std::max(most_outside, rank.outside);
    }
  }
};

class RunFactors {
 public:
  RunFactors(const std::string& run, const Trace& trace, const Events& events, const TraceWork& work)
      : run_(run),
        trace_(trace),
        events_(events),
        work_(work),
        sums_(trace, work),
        seconds_(trace.unit, TimeUnit::seconds),
        end_(as_real(work.end)),
        ideal_end_(std::clamp(as_real(work.ideal_end), sums_.most_useful, end_)),
        useful_gap_(work_.matters(sums_.doubtful_useful)
                        ? "States of a thread overlap, so its useful time is not known."
                        : ""),
        mpi_gap_(work_.matters(sums_.doubtful_mpi) ? "The trace does not tell how long some MPI calls last."
                                                   : useful_gap_),
        replay_gap_(replay_gap()),
        metrics_(run, "") {}

  Tables tables() {
    Tables tables;
    if (sums_.threads > 0) {
      add_parallel_factors();
      add_computation();
      if (sums_.threads_of_mpi_ranks > sums_.mpi_ranks) add_hybrid_split();
      tables.add(threads_table());
    }
    if (!work_.calls.empty()) tables.add(calls_table());
    tables.add(metrics_.table());
    tables.add(of_run(run_, diagnostics().table()));
    return tables;
  }

 private:
  bool is_partial() const { return work_.end < trace_.end(); }

  std::string_view replay_gap() const {
    if (!mpi_gap_.empty()) return mpi_gap_;
    if (sums_.lacks_calls) return "An MPI call has no enter event, so what it waits for is not known.";
    if (sums_.mpi_ranks == 0) return "The trace has no MPI calls to replay.";
    if (sums_.mpi_threads > sums_.mpi_ranks)
      return "Several threads of a rank call MPI, and the replay cannot tell how they wait for each other.";
    if (work_.has_untraceable_calls)
      return "The trace does not say what its one-sided calls or non-blocking collectives wait for.";
    // Clocks that differ between nodes can make the ideal run seem a little longer than the real one.
    if (work_.is_deadlocked || as_real(work_.ideal_end) > 1.01 * end_)
      return "The trace's messages and collectives contradict each other, so it cannot be replayed.";
    return "";
  }

  void add_parallel_factors() {
    const double mean_useful = sums_.useful / sums_.threads;
    metrics_.add("parallel_efficiency_pct", 100 * mean_useful / end_, useful_gap_);
    metrics_.add("load_balance_pct", 100 * mean_useful / sums_.most_useful, useful_gap_);
    metrics_.add("communication_efficiency_pct", 100 * sums_.most_useful / end_, useful_gap_);
    metrics_.add("serialisation_pct", 100 * sums_.most_useful / ideal_end_, replay_gap_);
    metrics_.add("transfer_pct", 100 * ideal_end_ / end_, replay_gap_);
  }

  void add_computation() {
    const std::string_view total_gap = is_partial() ? "The trace is cut off." : useful_gap_;
    metrics_.add("useful_s", seconds_(sums_.useful), total_gap);
    metrics_.add("most_useful_s", seconds_(sums_.most_useful), total_gap);
    metrics_.add("ideal_elapsed_s", seconds_(ideal_end_), is_partial() ? total_gap : replay_gap_);

    const bool has_counters = sums_.instructions > 0 && sums_.cycles > 0;
    const std::string_view ratio_gap =
        has_counters ? useful_gap_ : "The trace lacks the counters PAPI_TOT_INS and PAPI_TOT_CYC.";
    const std::string_view gap = has_counters && sums_.uncounted > 0.01 * sums_.useful
                                     ? "The counters miss over 1% of the useful time."
                                     : ratio_gap;
    metrics_.add("useful_instructions", sums_.instructions, is_partial() ? total_gap : gap);
    metrics_.add("useful_cycles", sums_.cycles, is_partial() ? total_gap : gap);
    metrics_.add("ipc", sums_.instructions / sums_.cycles, ratio_gap);
    metrics_.add("frequency_ghz", 1e-9 * sums_.cycles / seconds_(sums_.useful), gap);
  }

  void add_hybrid_split() {
    const double mean_useful = sums_.useful / sums_.threads;
    const double mean_outside = sums_.outside_by_threads / sums_.threads_of_mpi_ranks;
    metrics_.add("mpi_parallel_efficiency_pct", 100 * mean_outside / end_, mpi_gap_);
    metrics_.add("mpi_load_balance_pct", 100 * mean_outside / sums_.most_outside, mpi_gap_);
    metrics_.add("mpi_communication_efficiency_pct", 100 * sums_.most_outside / end_, mpi_gap_);
    metrics_.add("mpi_serialisation_pct", 100 * std::min(sums_.most_outside / ideal_end_, 1.0), replay_gap_);
    metrics_.add("omp_parallel_efficiency_pct", 100 * mean_useful / mean_outside, mpi_gap_);
    metrics_.add("omp_load_balance_pct",
                 100 * (mean_useful / sums_.most_useful) / (mean_outside / sums_.most_outside), mpi_gap_);
    metrics_.add("omp_communication_efficiency_pct", 100 * sums_.most_useful / sums_.most_outside, mpi_gap_);
  }

  Table threads_table() const {
    std::vector<TraceThreadRow> rows;
    for (const auto& [index, thread] : work_.threads) {
      const bool knows_useful = !work_.matters(thread.faults.doubtful_useful);
      const bool knows_mpi = !work_.calls.empty() && !work_.matters(thread.faults.doubtful_mpi);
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

  Table calls_table() const {
    std::vector<MpiCallRow> rows;
    for (const auto& [name, call] : work_.calls) {
      const auto& [place, place_time] =
          *std::ranges::max_element(call.time_by_site, {}, [](const auto& entry) { return entry.second; });
      const std::string caller = events_.call_site_name(place);
      const double known = work_.matters(call.doubtful) ? absent : 1;
      const double mean = known * as_real(call.time) / sums_.mpi_threads;
      rows.push_back(
          {.run = run_,
           .call = name,
           .calls = call.count,
           .mean_s = seconds_(mean),
           .time_pct = 100 * mean / end_,
           .ideal_wait_s =
               replay_gap_.empty() ? seconds_(as_real(call.ideal_wait) / sums_.mpi_threads) : absent,
           .longest_s = seconds_(known * as_real(call.longest_time)),
           .longest_rank =
               trace_.layout.containing(TraceLevel::thread, call.longest_thread, TraceLevel::task),
           .caller = caller,
           .caller_pct = caller.empty() ? absent : known * 100 * as_real(place_time) / as_real(call.time)});
    }

    std::ranges::stable_sort(rows, std::greater{}, [](const MpiCallRow& row) { return or_zero(row.mean_s); });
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
  const Events& events_;
  const TraceWork& work_;
  WorkSums sums_;
  TimeScale seconds_;
  double end_;
  double ideal_end_;
  std::string_view useful_gap_;
  std::string_view mpi_gap_;
  std::string_view replay_gap_;
  MetricRows metrics_;
};

class TraceAdvisor {
 public:
  TraceAdvisor(const Tables& tables, std::string run) : tables_(tables), run_(std::move(run)) {}

  /// The factor that loses most, the worst of those that show as time in MPI, and any other that loses 1%.
  std::vector<Finding> findings() {
    const bool is_hybrid = has("omp_parallel_efficiency_pct");
    advise_on_balance(is_hybrid);
    advise_on_communication(is_hybrid);
    std::string waiting_kind;
    if (const std::string calls = longest_calls(); !calls.empty() && !findings_.empty()) {
      Finding& worst = *std::ranges::max_element(findings_, {}, &Finding::speedup);
      worst.evidence += calls;
      waiting_kind = worst.kind;
    }
    if (is_hybrid) advise_on_threads();
    advise_on_computation();
    if (findings_.empty()) return {};

    std::ranges::stable_sort(findings_, std::greater{}, &Finding::speedup);
    findings_.front().evidence.insert(0, "Of all factors, this one loses most. ");
    std::erase_if(findings_, [&, worst_kind = findings_.front().kind](const Finding& finding) {
      return finding.speedup < 1.01 && finding.kind != worst_kind && finding.kind != waiting_kind;
    });
    return std::move(findings_);
  }

 private:
  double metric(MetricName name) const { return metric_value(tables_, run_, name); }
  bool has(MetricName name) const { return !is_absent(metric(name)); }

  /// The speedup is that of a run in which the factor is 100%.
  void add(MetricName factor, std::string_view action, std::string_view evidence) {
    const double pct = metric(factor);
    if (is_absent(pct) || pct <= 0 || pct >= 99.95) return;
    findings_.push_back({.run = run_,
                         .kind = std::string(factor->name.substr(0, factor->name.rfind("_pct"))),
                         .speedup = 100 / pct,
                         .action = std::string(action),
                         .place = fmt::format("{}: {:.1f}%", factor->label, pct),
                         .evidence = std::string(evidence)});
  }

  std::string spread_of_useful_time() const {
    std::vector<TraceThreadRow> threads = tables_.rows<TraceThreadRow>(run_);
    std::erase_if(threads, [](const TraceThreadRow& thread) { return !(thread.useful_s > 0); });
    if (threads.empty()) return "";
    const auto [least, most] =
        std::ranges::minmax(threads, {}, [](const TraceThreadRow& row) { return row.useful_s; });
    return fmt::format("Threads compute for between {:.3g} s ({}) and {:.3g} s ({}).", least.useful_s,
                       least.thread, most.useful_s, most.thread);
  }

  void advise_on_balance(bool is_hybrid) {
    constexpr std::string_view among_ranks = "Improve the load balance among the ranks";
    if (is_hybrid) {
      add("mpi_load_balance_pct", among_ranks, "Ranks differ in their time outside MPI.");
    } else if (tables_.first<RunRow>(run_).value().ranks > 1) {
      add("load_balance_pct", among_ranks, spread_of_useful_time());
    } else {
      add("load_balance_pct", "Improve the load balance among the threads, serial parts included",
          spread_of_useful_time());
    }
  }

  void advise_on_threads() {
    add("omp_load_balance_pct", "Improve the load balance among each rank's threads, serial parts included",
        spread_of_useful_time());
    add("omp_communication_efficiency_pct", "Synchronise threads less often",
        "Even the busiest thread spends time in forks, joins, barriers and locks.");
  }

  void advise_on_communication(bool is_hybrid) {
    if (!has("transfer_pct")) {
      add(is_hybrid ? MetricName("mpi_communication_efficiency_pct")
                    : MetricName("communication_efficiency_pct"),
          "Communicate and synchronise less",
          "That is the share of the run for which the busiest thread works.");
      return;
    }
    add(is_hybrid ? MetricName("mpi_serialisation_pct") : MetricName("serialisation_pct"),
        "Shorten the chains in which ranks wait for each other",
        "On an ideal network, even the busiest rank would still wait: for a pipeline, or for a slowest rank "
        "that changes from step to step.");
    add("transfer_pct", "Transfer less data, in fewer messages, or overlap it with work",
        "That share of the run would remain on a network with no latency and unlimited bandwidth.");
  }

  void advise_on_computation() {
    struct Factor {
      MetricName name;
      const char* label;
    };
    constexpr std::array<Factor, 3> factors{{
        {"instruction_scalability_pct", "instruction"},
        {"ipc_scalability_pct", "IPC"},
        {"frequency_scalability_pct", "frequency"},
    }};
    std::string evidence =
        fmt::format("Threads compute for {:.1f}% longer than if the work scaled perfectly.",
                    1e4 / metric("computation_scalability_pct") - 100);
    Texts parts;
    for (const auto& [name, label] : factors) {
      if (has(name)) parts.push_back(fmt::format("{} scalability is {:.1f}%", label, metric(name)));
    }
    if (parts.size() == factors.size()) evidence += fmt::format(" Within that, {}.", fmt::join(parts, ", "));
    add("computation_scalability_pct", "Find why the computation itself is slower than in r0", evidence);
  }

  /// A sentence on up to three calls; none for a trace without MPI.
  std::string longest_calls() const {
    const std::vector<MpiCallRow> calls = tables_.rows<MpiCallRow>(run_);
    Texts phrases;
    for (const MpiCallRow& call : calls | std::views::take(3)) {
      if (!(call.mean_s > 0.05 * calls.front().mean_s)) break;
      const std::string& caller = call.caller;
      phrases.push_back(fmt::format("{} ({:.1f}% of the run, most on rank {}{})", call.call, call.time_pct,
                                    as_real(call.longest_rank),
                                    phrases.empty() && !caller.empty() ? " and from " + caller : ""));
    }
    return phrases.empty() ? "" : fmt::format(" Ranks wait longest in {}.", fmt::join(phrases, ", then "));
  }

  const Tables& tables_;
  std::string run_;
  std::vector<Finding> findings_;
};

}  // namespace

int working_count(TraceLevel level, const Trace& trace, const TraceWork& work) {
  std::set<ObjectIndex> running;
  for (const auto& [index, thread] : work.threads) {
    if (thread.useful > 0) running.insert(trace.layout.containing(TraceLevel::thread, index, level));
  }
  return static_cast<int>(running.empty() ? trace.layout.count(level) : running.size());
}

Tables factor_tables(const std::string& run, const Trace& trace, const Events& events,
                     const TraceWork& work) {
  return RunFactors(run, trace, events, work).tables();
}

Tables computation_scalability(const Tables& runs, bool is_weak) {
  Tables tables;
  const std::vector<RunRow> rows = runs.rows<RunRow>();
  for (const RunRow& row : rows) {
    const std::string& run = row.run;
    const double parallel_pct = metric_value(runs, run, "parallel_efficiency_pct");
    if (is_absent(parallel_pct)) continue;
    const auto growth_of = [&](MetricName metric) {
      return metric_value(runs, run, metric) / metric_value(runs, rows.front().run, metric);
    };
    const double work_ratio = is_weak ? row.resources / rows.front().resources : 1;
    const double computation = work_ratio / growth_of("useful_s");
    const std::string_view gap =
        is_absent(computation) ? "It needs a whole trace, with states, of both this run and r0." : "";

    MetricRows metrics(run, "");
    metrics.add("global_efficiency_pct", parallel_pct * computation, gap);
    metrics.add("computation_scalability_pct", 100 * computation, gap);
    const auto add_factor = [&](MetricName name, double factor) {
      metrics.add(name, 100 * factor,
                  gap.empty() && is_absent(factor) ? "It needs the counters of both this run and r0." : gap);
    };
    add_factor("instruction_scalability_pct", work_ratio / growth_of("useful_instructions"));
    add_factor("ipc_scalability_pct", growth_of("ipc"));
    add_factor("frequency_scalability_pct", growth_of("frequency_ghz"));
    tables.add(metrics.table());
  }
  return tables;
}

std::vector<Finding> factor_findings(const Tables& tables) {
  std::string largest;
  double most_threads = 0;
  for (const RunRow& run : tables.rows<RunRow>()) {
    const bool has_factors = !is_absent(metric_value(tables, run.run, "parallel_efficiency_pct"));
    if (!has_factors || as_real(run.threads) < most_threads) continue;
    most_threads = as_real(run.threads);
    largest = run.run;
  }
  return largest.empty() ? std::vector<Finding>() : TraceAdvisor(tables, largest).findings();
}

}  // namespace headroom::efficiency
