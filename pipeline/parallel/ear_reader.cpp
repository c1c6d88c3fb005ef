#include "pipeline/parallel/ear_reader.hpp"

#include <optional>
#include <set>

#include "analysis/runs/results.hpp"
#include "analysis/views/rows.hpp"
#include "io/ear/importer.hpp"
#include "io/ear/job_steps.hpp"
#include "io/ear/trace.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/trace_views.hpp"

namespace headroom {
namespace {

void drop_shared_step(Texts& labels) {
  if (labels.empty()) return;
  const std::string step = labels.front().substr(0, labels.front().find(' ') + 1);
  const auto is_of_step = [&](const std::string& label) { return label.starts_with(step); };
  if (!step.starts_with('(') || !std::ranges::all_of(labels, is_of_step)) return;
  for (std::string& label : labels) label.erase(0, step.size() + (label.starts_with(step + "@ ") ? 2 : 0));
}

/// Drops the GPUs that are 0 in all timelines, since EAR lists eight for every node. In the timelines of one
/// step, "(7.1.11) GPU 0 @ node" becomes "GPU 0 @ node", and "(7.1.11) @ node" just "node".
void tidy_timeline_rows(Tables& views) {
  std::vector<ViewTimelineRow> rows = views.rows<ViewTimelineRow>();
  if (rows.empty()) return;
  std::set<std::string> rows_in_use;
  for (const ViewTimelineRow& row : rows) {
    if (row.values.find_first_not_of("0 ") != std::string::npos) rows_in_use.insert(row.row);
  }
  std::erase_if(rows, [&](const ViewTimelineRow& row) {
    return row.row.find(") GPU ") != std::string::npos && !rows_in_use.contains(row.row);
  });
  Texts labels = texts_of(rows, &ViewTimelineRow::row);
  drop_shared_step(labels);
  views.replace(Table(rows).with_values(column_name(&ViewTimelineRow::row), std::move(labels)));
}

Tables ear_views(const TraceViews& views, const Trace& trace, const std::string& run) {
  Tables tables = views.tables(Ranks{}, trace, run);
  tidy_timeline_rows(tables);
  return tables;
}

void add_converted_trace(Run& run, const ViewSet& view_set) {
  std::optional<TraceViews> views;
  const Trace trace = read_trace(Ranks{}, run.input.path, [&](const TraceHeader& header) {
    return views.emplace(view_set, header).records();
  });
  run.measured.info.elapsed_s = TimeScale(trace.unit, TimeUnit::seconds)(static_cast<double>(trace.end()));
  run.measured.info.diagnostics = trace.diagnostics;
  run.views = ear_views(*views, trace, run.id);
}

void add_views_of_step(Run& run, const ear::JobStep& step, const ViewSet& view_set) {
  if (ear::has_periods(step)) {
    const TraceHeader header = ear::trace_header(run.input.path, {&step, 1});
    const TraceViews views(view_set, header);
    run.views = ear_views(views, ear::make_trace(header, {&step, 1}, views.records()), run.id);
  } else if (!view_set.is_default) {
    run.measured.info.diagnostics.add(Severity::warning, "failed_view",
                                      "the step has no loops file with time stamps, so it has no views");
  }
}

}  // namespace

Trace read_ear_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select) {
  std::vector<ear::JobStep> steps;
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

std::vector<Tables> read_ear_runs(const Ranks& ranks, const RunsToRead& runs,
                                  const AnalysisOptions& options) {
  const ViewSet views = chosen_views(ranks, options, {"ear"});
  std::vector<Tables> tables;
  ranks.on_root([&] {
    for (const RunInput& input : runs.inputs) {
      Run run{runs.ids[tables.size()], input};
      auto& importer = dynamic_cast<ear::EarImporter&>(runs.importers.of(input));
      importer.read(input, {}, run.measured);
      if (input.member.empty()) {
        add_converted_trace(run, views);
      } else {
        add_views_of_step(run, importer.step_of(input), views);
      }
      tables.push_back(analyse_run(std::move(run), options, runs.importers));
    }
  });
  return tables;
}

}  // namespace headroom
