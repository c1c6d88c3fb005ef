#include "stages/compare_runs.hpp"

#include <algorithm>

#include "analysis/calls/rows.hpp"
#include "analysis/comparison/differences.hpp"
#include "analysis/comparison/matched_tables.hpp"
#include "analysis/energy/energy_tables.hpp"
#include "analysis/energy/rows.hpp"
#include "analysis/gpu/gpu_tables.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/factor_findings.hpp"
#include "analysis/mpi/factors.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/lost_time.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/tasks/task_tables.hpp"
#include "analysis/verdict/findings.hpp"
#include "analysis/verdict/rows.hpp"
#include "analysis/verdict/verdict_table.hpp"
#include "stages/scalability.hpp"

namespace headroom {
namespace {

/// By run, and then in the order of the definitions.
void sort_metrics(Tables& tables) {
  const std::vector<MetricRow> rows = tables.rows<MetricRow>();
  std::vector<std::pair<std::size_t, const MetricDefinition*>> places;
  places.reserve(rows.size());
  for (const MetricRow& row : rows) places.emplace_back(run_index(row.run), find_metric(row.metric));
  const Table& metrics = tables.at<MetricRow>();
  Indices order = metrics.indices();
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return places[index]; });
  tables.replace(metrics.select(order));
}

bool were_made_for_weak_scaling(const Tables& tables) {
  return std::ranges::all_of(tables.rows<RunRow>(), [&](const RunRow& run) {
    return summary_value(tables, run.run, "scaling") == "weak";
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

Texts comparing_tables() {
  return table_names<DifferenceRow, EnergyRankingRow, MatchedFunctionRow, MatchedLoopRow, ScalabilityRow,
                     ConfigurationRow, LostTimeRow, ScalingPointRow, ScalingModelRow, PredictionRow,
                     BacktestRow, VerdictRow>();
}

Table headline_table(const Tables& tables) {
  const std::vector<RunRow> runs = tables.rows<RunRow>();
  std::vector<Column> columns =
      Table(runs).columns_of(&RunRow::run, &RunRow::name, &RunRow::ranks, &RunRow::threads);
  for (const MetricName name :
       MetricNames{"elapsed_s", "speedup", "scalability_gap", "parallel_efficiency_pct", "load_balance_pct",
                   "communication_efficiency_pct", "computation_scalability_pct", "loops_pct",
                   "speedup_expected", "speedup_full_vector", "speedup_balanced", "cpu_idle_pct", "energy_j",
                   "gflops_per_w", "gpu_busy_s"}) {
    Reals values;
    for (const RunRow& run : runs) values.push_back(metric_value(tables, run.run, name));
    if (!std::ranges::all_of(values, is_absent))
      columns.push_back({.name = std::string(name->name), .values = values});
  }
  if (std::ranges::any_of(runs, [](const RunRow& run) { return !run.doubt.empty(); }))
    columns.push_back(Table(runs).columns_of(&RunRow::doubt).front());
  return {"headline", "", std::move(columns)};
}

}  // namespace headroom
