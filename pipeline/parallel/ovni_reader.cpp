#include "pipeline/parallel/ovni_reader.hpp"

#include <optional>

#include "analysis/tasks/task_tables.hpp"
#include "pipeline/parallel/any_trace.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/trace_reader.hpp"
#include "pipeline/parallel/trace_views.hpp"

namespace headroom {
namespace {

/// Collective. Only the root gets the times of all rows.
tasks::CpuTimes measure_cpus(const Ranks& ranks, const Trace& trace) {
  tasks::CpuTimes times;
  if (tasks::needed_records(trace).event_types.empty()) return times;
  const ObjectOwners owners(trace.layout, ranks.size());
  for (const ObjectIndex row : trace.layout.objects(TraceLevel::thread)) {
    if (owners.owner(TraceLevel::thread, row) == ranks.rank()) tasks::measure_cpu(trace, row, times);
  }
  reduce(ranks, times);
  return times;
}

void describe_cpu_trace(const Trace& trace, const tasks::CpuTimes& times, Measurement& into) {
  RunInfo& info = into.info;
  info.elapsed_s = TimeScale(trace.unit, TimeUnit::seconds)(static_cast<double>(trace.end()));
  info.diagnostics = trace.diagnostics;
  if (trace.is_cut_off)
    info.elapsed_gap = "Events were lost, so the run may have lasted longer than its trace.";
  if (times.rows.empty()) {
    info.diagnostics.add(Severity::note, "no_cpu_rows",
                         "the trace's rows are not CPUs, so it gives no idleness and no time by task type or "
                         "subsystem; give the raw folder or cpu.prv, with its .row");
    return;
  }
  const auto ranks = static_cast<int>(times.processes.size());
  const int cpus = tasks::cpu_count(trace);
  if (ranks > 0) into.system.ranks = ranks;
  if (cpus > 0) into.system.working_threads = cpus;
  info.summary = {{"processes", std::to_string(ranks)},
                  {"cores", std::to_string(cpus)},
                  {"looms", std::to_string(std::ssize(times.rows) - cpus)}};
}

/// The figures always come from the CPUs' rows, so views of threads take a second reading.
Tables analyse_ovni_trace(const Ranks& ranks, Run run, const ViewSet& view_set, Importers& importers,
                          const AnalysisOptions& options) {
  const bool has_thread_views = options.has_thread_rows;
  std::optional<TraceViews> views;
  const auto select_views = [&](const TraceHeader& header) {
    return views.emplace(view_set, header).records();
  };
  const auto select_figures = [&](const TraceHeader& header) {
    RecordSelection selection = tasks::needed_records(header);
    if (!has_thread_views) selection.merge(select_views(header));
    return selection;
  };
  Trace trace = read_any_trace(ranks, run.input.path, select_figures, false);
  ranks.together([&] { check_sums_fit(trace); });
  tasks::CpuTimes times = measure_cpus(ranks, trace);
  if (has_thread_views) {
    trace.records = TraceRecords();
    const Trace of_threads = read_any_trace(ranks, run.input.path, select_views, true);
    run.views = views->tables(ranks, of_threads, run.id);
  } else {
    run.views = views->tables(ranks, trace, run.id);
  }
  Tables tables;
  ranks.on_root([&] {
    describe_cpu_trace(trace, times, run.measured);
    if (!times.rows.empty()) run.cpu_times = std::move(times);
    run.measured.trace = std::make_shared<Trace>(std::move(trace));
    tables = analyse_run(std::move(run), options, importers);
  });
  return tables;
}

}  // namespace

std::vector<Tables> read_ovni_runs(const Ranks& ranks, const RunsToRead& runs,
                                   const AnalysisOptions& options) {
  const ViewSet views = chosen_views(ranks, options, {"ovni", "ovni_runtimes"});
  return share_traces(ranks, runs, [&](const Ranks& readers, std::size_t index) {
    return analyse_ovni_trace(readers, {runs.ids[index], runs.inputs[index]}, views, runs.importers, options);
  });
}

}  // namespace headroom
