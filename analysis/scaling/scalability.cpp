#include "analysis/scaling/scalability.hpp"

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/lost_time.hpp"
#include "analysis/scaling/rows.hpp"
#include "analysis/scaling/study_models.hpp"

namespace headroom {
namespace {

/// A figure from the source tool's own comparison, if that had the same reference run.
double reported_scaling(const Tables& runs, const std::string& run, double reference_s,
                        double ReportedScalingRow::* column) {
  for (const ReportedScalingRow& row : runs.rows<ReportedScalingRow>(run)) {
    if (std::abs(row.reference_s - reference_s) < 1e-6 * reference_s) return row.*column;
  }
  return absent;
}

Tables speedups_of_runs(const Tables& runs, bool is_weak) {
  std::vector<ScalabilityRow> scalability;
  Tables tables;
  const std::vector<RunRow> rows = runs.rows<RunRow>();
  const RunRow& reference = rows.front();
  const double reference_s = metric_value(runs, reference.run, "elapsed_s");
  for (const RunRow& row : rows) {
    const std::string& run = row.run;
    const std::string& doubt = row.doubt.empty() ? reference.doubt : row.doubt;
    const double speedup = reference_s / metric_value(runs, run, "elapsed_s");
    const double ideal = row.resources / reference.resources;
    const double scaled = is_weak ? speedup * ideal : speedup;
    const std::string_view time_gap = is_absent(speedup) ? "This run or r0 has no total time." : "";
    const std::string_view gap =
        is_absent(ideal) ? "The working threads of this run or of r0 are not all known." : time_gap;

    MetricRows metrics(run, doubt);
    metrics.add("speedup", speedup, time_gap,
                reported_scaling(runs, run, reference_s, &ReportedScalingRow::speedup));
    metrics.add("scaled_speedup", scaled, is_weak ? gap : time_gap);
    metrics.add("scalability_gap", ideal / scaled, gap,
                reported_scaling(runs, run, reference_s, &ReportedScalingRow::gap));
    tables.add(metrics.table());
    scalability.push_back({.run = run,
                           .scaling = is_weak ? "weak" : "strong",
                           .resources = row.resources,
                           .ideal_speedup = ideal,
                           .scaled_speedup = scaled,
                           .efficiency_pct = 100 * scaled / ideal,
                           .doubt = doubt});
  }
  tables.add(scalability);
  return tables;
}

}  // namespace

Tables scalability_tables(const Tables& runs, bool is_weak, const Integers& predicted_resources) {
  const ScalingKind kind = is_weak ? ScalingKind::weak : ScalingKind::strong;
  const std::vector<Configuration> configurations = configurations_of(runs);
  Tables tables = speedups_of_runs(runs, is_weak);
  tables.add(lost_time_tables(runs, configurations, kind));
  tables.add(study_models(runs, configurations, kind, predicted_resources));
  return tables;
}

}  // namespace headroom
