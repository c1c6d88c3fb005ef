#include "pipeline/parallel/trace_views.hpp"

#include <filesystem>

#include "analysis/runs/results.hpp"
#include "analysis/views/missing_events.hpp"
#include "analysis/views/view_tables.hpp"
#include "io/file/embedded.hpp"
#include "io/paraver/cfg.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/views.hpp"

namespace headroom {
namespace {

/// Collective. Only the root gets the tables; all learn whether a timeline is blank.
StoredView evaluate_view(const Ranks& ranks, const std::string& view, const views::ViewPlan& plan,
                         const Trace& trace) {
  if (plan.histogram()) return stored_histogram(view, plan, trace, evaluate_histogram(ranks, plan, trace));
  Progress progress(ranks, plan.title());
  views::ViewRows rows = shared_rows(ranks, plan, trace);
  BinnedRows binned = bin_timeline(plan, trace, rows, [&](double done) { progress.report(done); });
  reduce(ranks, binned);
  StoredView stored = stored_timeline(view, plan, trace, binned);
  broadcast(ranks, stored.is_blank);
  return stored;
}

/// Collective. As evaluate_view(), with any trouble in `diagnostics`.
StoredView view_or_diagnostics(const Ranks& ranks, const std::string& view, const views::ViewPlan& plan,
                               const Trace& trace, Diagnostics& diagnostics) {
  const views::MissingEvents missing = views::missing_events(plan, trace);
  if (!missing.types.empty()) {
    diagnostics.add(Severity::warning, "missing_events",
                    fmt::format("{}: the trace has no events of type {}{}", plan.title(), missing.types,
                                missing.is_fatal ? ", so the view cannot be computed" : "; they count as 0"));
  }
  if (missing.is_fatal) return {};
  try {
    return evaluate_view(ranks, view, plan, trace);
  } catch (const InputError& error) {
    diagnostics.add(Severity::warning, "failed_view", error.what());
    return {};
  }
}

}  // namespace

ViewSet chosen_views(const Ranks& ranks, const AnalysisOptions& options, const Texts& defaults) {
  ViewSet set{.is_default = options.view_files.empty()};
  std::vector<std::pair<std::string, std::string>> sources_and_texts;
  ranks.on_root([&] {
    for (const std::string& path : options.view_files)
      sources_and_texts.emplace_back(path, paraver::read_cfg_text(path));
    if (!set.is_default) return;
    for (const std::string& name : defaults)
      sources_and_texts.emplace_back(name + ".cfg", embedded_files().at("configs/views/" + name + ".cfg"));
  });
  broadcast(ranks, sources_and_texts);
  ranks.together([&] {
    for (const auto& [source, text] : sources_and_texts)
      set.configs.push_back(paraver::parse_cfg(text, source));
  });
  return set;
}

TraceViews::TraceViews(const ViewSet& set, const TraceHeader& header) : is_default_(set.is_default) {
  std::map<std::string, int> uses_of_name;
  for (const ViewConfig& config : set.configs) {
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

Tables TraceViews::tables(const Ranks& ranks, const Trace& trace, const std::string& run) const {
  Tables tables;
  std::set<std::pair<std::string, std::string>> blank_windows;  // by cfg and name
  for (const auto& [view, plan] : plans_) {
    const std::pair window(view.substr(0, view.rfind('.')), plan.window().definition.name);
    if (is_default_ && (blank_windows.contains(window) || !views::missing_events(plan, trace).types.empty()))
      continue;
    Diagnostics diagnostics = plan.diagnostics();
    StoredView stored = view_or_diagnostics(ranks, view, plan, trace, diagnostics);
    if (is_default_ && stored.is_blank) {
      stored.tables = {};
      if (!plan.histogram()) blank_windows.insert(window);
    }
    if (!is_default_ || diagnostics.contains("failed_view")) stored.tables.add(diagnostics.table());
    for (const auto& [name, table] : stored.tables.by_name()) tables.add(of_run(run, table));
  }
  return tables;
}

}  // namespace headroom
