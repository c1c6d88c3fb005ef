#include "stages/compare_runs.hpp"

#include <algorithm>

#include "analysis/efficiency/factor_findings.hpp"
#include "analysis/efficiency/factors.hpp"
#include "analysis/energy/energy_tables.hpp"
#include "analysis/gpu/gpu_tables.hpp"
#include "analysis/hotspots/differences.hpp"
#include "analysis/hotspots/findings.hpp"
#include "analysis/hotspots/matched_tables.hpp"
#include "analysis/scaling/lost_time.hpp"
#include "analysis/tasks/task_tables.hpp"
#include "analysis/verdict/verdict_table.hpp"
#include "stages/scalability.hpp"

namespace headroom {
namespace {

/// By run, and then in the order of the definitions.
void sort_metrics(Tables& tables) {
  std::map<std::string, std::size_t> index_of_run;
  for (const Row& run : tables.rows("runs")) index_of_run[run.text("run")] = run.index();
  std::vector<Row> rows = tables.rows("metrics");
  std::ranges::stable_sort(rows, {}, [&](const Row& row) {
    return std::pair(index_of_run[row.text("run")], find_metric(row.text("metric")));
  });
  tables.replace(tables.at("metrics").select(rows));
}

bool were_made_for_weak_scaling(const Tables& tables) {
  return std::ranges::all_of(tables.rows("runs"), [&](const Row& run) {
    return summary_value(tables, run.text("run"), "scaling") == "weak";
  });
}

}  // namespace

void compare_runs(Tables& tables, const ComparisonOptions& options) {
  const bool is_weak = options.is_weak || were_made_for_weak_scaling(tables);
  tables.add(scalability_tables(tables, is_weak, options.predicted_resources));
  tables.add(efficiency::computation_scalability(tables, is_weak));
  tables.add(matched_tables(tables));
  tables.add(differences_table(tables));
  std::vector<Finding> findings = profile_findings(tables);
  for (Finding& finding : scaling_findings(tables)) findings.push_back(std::move(finding));
  for (Finding& finding : efficiency::factor_findings(tables)) findings.push_back(std::move(finding));
  for (Finding& finding : gpu_findings(tables)) findings.push_back(std::move(finding));
  for (Finding& finding : tasks::task_findings(tables)) findings.push_back(std::move(finding));
  for (Finding& finding : energy_findings(tables)) findings.push_back(std::move(finding));
  tables.add(energy_ranking(tables));
  tables.add(verdict_table(std::move(findings)));
  sort_metrics(tables);
}

Table headline_table(const Tables& tables) {
  const std::vector<Row> runs = tables.rows("runs");
  std::vector<Column> columns;
  for (const char* name : {"run", "name", "ranks", "threads"})
    columns.push_back(*tables.at("runs").find_column(name));
  for (const char* name : {"elapsed_s", "speedup", "scalability_gap", "parallel_efficiency_pct",
                           "load_balance_pct", "communication_efficiency_pct", "computation_scalability_pct",
                           "loops_pct", "speedup_expected", "speedup_full_vector", "speedup_balanced",
                           "cpu_idle_pct", "energy_j", "gflops_per_w", "gpu_busy_s"}) {
    Reals values;
    for (const Row& run : runs) values.push_back(metric_value(tables, run.text("run"), name));
    if (!std::ranges::all_of(values, is_absent)) columns.push_back({.name = name, .values = values});
  }
  if (std::ranges::any_of(runs, [](const Row& run) { return !run.text("doubt").empty(); }))
    columns.push_back(*tables.at("runs").find_column("doubt"));
  return {"headline", "", std::move(columns)};
}

}  // namespace headroom
