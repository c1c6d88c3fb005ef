#include "stages/views.hpp"

#include <filesystem>

#include "analysis/base/text.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/views/rows.hpp"
#include "analysis/views/view_plan.hpp"
#include "io/file/embedded.hpp"
#include "io/paraver/cfg.hpp"

namespace headroom {
namespace {

StoredView view_or_diagnostics(const std::string& view, const views::ViewPlan& plan, const Trace& trace,
                               const TraceViews::Evaluate& evaluate, Diagnostics& diagnostics) {
  const views::MissingEvents missing = views::missing_events(plan, trace);
  if (!missing.types.empty()) {
    diagnostics.add(Severity::warning, "missing_events",
                    fmt::format("{}: the trace has no events of type {}{}", plan.title(), missing.types,
                                missing.is_fatal ? ", so the view cannot be computed" : "; they count as 0"));
  }
  if (missing.is_fatal) return {};
  try {
    return evaluate(view, plan);
  } catch (const InputError& error) {
    diagnostics.add(Severity::warning, "failed_view", error.what());
    return {};
  }
}

/// Drops the spare objects that are 0 in all timelines, and gives the others their short names.
void tidy_timelines(const TraceLabels& labels, Tables& views) {
  if (labels.short_names.empty() && labels.spare_objects.empty()) return;
  std::vector<ViewTimelineRow> rows = views.rows<ViewTimelineRow>();
  if (rows.empty()) return;
  std::set<std::string> unused = labels.spare_objects;
  for (const ViewTimelineRow& row : rows) {
    if (row.values.find_first_not_of("0 ") != std::string::npos) unused.erase(row.row);
  }
  std::erase_if(rows, [&](const ViewTimelineRow& row) { return unused.contains(row.row); });
  for (ViewTimelineRow& row : rows) {
    if (labels.short_names.contains(row.row)) row.row = labels.short_names.at(row.row);
  }
  views.replace(rows);
}

}  // namespace

TraceViews::TraceViews(const std::vector<ViewConfig>& chosen, std::string_view defaults,
                       const TraceHeader& header)
    : is_default_(chosen.empty()) {
  std::vector<ViewConfig> configs = chosen;
  for (const std::string& name : words_of(is_default_ ? defaults : ""))
    configs.push_back(
        paraver::parse_cfg(embedded_files().at("configs/views/" + name + ".cfg"), name + ".cfg"));
  std::map<std::string, int> uses_of_name;
  for (const ViewConfig& config : configs) {
    std::string name = std::filesystem::path(config.source).stem().string();
    if (const int uses = ++uses_of_name[name]; uses > 1) name += fmt::format(" ({})", uses);
    for (const ViewChoice view : open_views(config)) {
      try {
        plans_.emplace_back(fmt::format("{}.{}{}", name, view.is_histogram ? 'h' : 'w', view.index + 1),
                            views::ViewPlan(config, view, header));
      } catch (const InputError&) {
        if (!is_default_) throw;
      }
    }
  }
}

RecordSelection TraceViews::records() const {
  RecordSelection selection;
  for (const auto& [view, plan] : plans_) selection.merge(plan.records());
  return selection;
}

Tables TraceViews::tables(const std::string& run, const Trace& trace, const Evaluate& evaluate) const {
  Tables tables;
  std::set<std::pair<std::string, std::string>> blank_windows;  // by cfg and name
  for (const auto& [view, plan] : plans_) {
    const std::pair window(view.substr(0, view.rfind('.')), plan.window().definition.name);
    if (is_default_ && (blank_windows.contains(window) || !views::missing_events(plan, trace).types.empty()))
      continue;
    Diagnostics diagnostics = plan.diagnostics();
    StoredView stored = view_or_diagnostics(view, plan, trace, evaluate, diagnostics);
    if (is_default_ && stored.is_blank) {
      stored.tables = {};
      if (!plan.histogram()) blank_windows.insert(window);
    }
    if (!is_default_ || diagnostics.contains("failed_view")) stored.tables.add(diagnostics.table());
    for (const auto& [name, table] : stored.tables.by_name()) tables.add(of_run(run, table));
  }
  tidy_timelines(trace.labels, tables);
  return tables;
}

}  // namespace headroom
