#include "pipeline/parallel/ear_reader.hpp"

#include <optional>

#include "analysis/runs/results.hpp"
#include "io/ear/job_steps.hpp"
#include "io/ear/trace.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/trace_views.hpp"
#include "stages/ear_runs.hpp"

namespace headroom {
namespace {

Tables ear_views(const TraceViews& views, const Trace& trace, const std::string& run) {
  Tables tables = views.tables(Ranks{}, trace, run);
  tidy_timeline_rows(tables);
  return tables;
}

Tables analyse_converted_trace(const std::string& run, const RunInput& input, const ViewSet& view_set) {
  std::optional<TraceViews> views;
  const Trace trace = read_trace(Ranks{}, input.path, [&](const TraceHeader& header) {
    return views.emplace(view_set, header).records();
  });
  Tables tables = converted_run_tables(run, input, trace);
  tables.add(ear_views(*views, trace, run));
  return tables;
}

Tables analyse_step(const std::string& run, const RunInput& input, std::span<const JobStep> steps,
                    const ViewSet& view_set) {
  Tables tables = ear_run_tables(run, input, steps);
  const std::span<const JobStep> step(&step_of(input, steps), 1);
  if (ear::has_periods(step.front())) {
    const TraceHeader header = ear::trace_header(input.path, step);
    const TraceViews views(view_set, header);
    tables.add(ear_views(views, ear::make_trace(header, step, views.records()), run));
  } else if (!view_set.is_default) {
    Diagnostics diagnostics;
    diagnostics.add(Severity::warning, "failed_view",
                    "the step has no loops file with time stamps, so it has no views");
    tables.add(of_run(run, diagnostics.table()));
  }
  return tables;
}

}  // namespace

Trace read_ear_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select) {
  std::vector<JobStep> steps;
  TraceHeader header;
  ranks.on_root([&] {
    steps = ear::read_job_steps(ear::files_at(path));
    header = ear::trace_header(path.string(), steps);
  });
  broadcast(ranks, header);
  Trace trace;
  ranks.together([&] { trace = ear::make_trace(header, steps, select(header)); });
  broadcast(ranks, trace.event_types);
  broadcast(ranks, trace.diagnostics);
  TraceRecords found = std::exchange(trace.records, TraceRecords(trace.layout.count(TraceLevel::thread)));
  deliver_records(ranks, found, trace);
  return trace;
}

std::vector<Tables> read_ear_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments) {
  const ViewSet views = chosen_views(ranks, arguments, {"ear"});
  std::vector<Tables> tables;
  ranks.on_root([&] {
    std::string path_of_steps;
    std::vector<JobStep> steps;
    for (const RunInput& input : runs.inputs) {
      const std::string& run = runs.ids[tables.size()];
      if (input.member.empty()) {
        tables.push_back(analyse_converted_trace(run, input, views));
        continue;
      }
      if (std::exchange(path_of_steps, input.path) != input.path)
        steps = ear::read_job_steps(ear::files_at(input.path));
      tables.push_back(analyse_step(run, input, steps, views));
    }
  });
  return tables;
}

}  // namespace headroom
