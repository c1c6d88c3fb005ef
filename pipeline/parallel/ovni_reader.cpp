#include "pipeline/parallel/ovni_reader.hpp"

#include <optional>

#include "pipeline/parallel/any_trace.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/trace_reader.hpp"
#include "pipeline/parallel/trace_views.hpp"
#include "stages/ovni_runs.hpp"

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

/// The figures always come from the CPUs' rows, so views of threads take a second reading.
Tables analyse_ovni_trace(const Ranks& ranks, const std::string& run, const RunInput& input,
                          const ViewSet& view_set, bool has_thread_views) {
  std::optional<TraceViews> views;
  const auto select_views = [&](const TraceHeader& header) {
    return views.emplace(view_set, header).records();
  };
  const auto select_figures = [&](const TraceHeader& header) {
    RecordSelection selection = tasks::needed_records(header);
    if (!has_thread_views) selection.merge(select_views(header));
    return selection;
  };
  Trace trace = read_any_trace(ranks, input.path, select_figures, false);
  ranks.together([&] { check_sums_fit(trace); });
  const tasks::CpuTimes times = measure_cpus(ranks, trace);
  Tables tables;
  ranks.on_root([&] { tables = ovni_run_tables(run, input, trace, times); });
  if (has_thread_views) {
    trace.records = TraceRecords();
    trace = read_any_trace(ranks, input.path, select_views, true);
  }
  tables.add(views->tables(ranks, trace, run));
  return tables;
}

}  // namespace

std::vector<Tables> read_ovni_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments) {
  bool has_thread_views = false;
  ranks.together([&] { has_thread_views = wants_thread_rows(arguments); });
  const ViewSet views = chosen_views(ranks, arguments, {"ovni", "ovni_runtimes"});
  return share_traces(ranks, runs, [&](const Ranks& readers, std::size_t index) {
    return analyse_ovni_trace(readers, runs.ids[index], runs.inputs[index], views, has_thread_views);
  });
}

}  // namespace headroom
