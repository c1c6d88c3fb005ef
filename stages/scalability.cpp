#include "stages/scalability.hpp"

#include "analysis/model/results.hpp"
#include "analysis/scaling/lost_time.hpp"
#include "analysis/scaling/study_models.hpp"

namespace headroom {
namespace {

/// A figure from the source tool's own comparison, if that had the same reference run.
double reported_scaling(const Tables& runs, const std::string& run, double reference_s,
                        std::string_view column) {
  for (const Row& row : runs.rows_of_run("reported_scaling", run)) {
    if (std::abs(row.real("reference_s") - reference_s) < 1e-6 * reference_s) return row.real(column);
  }
  return absent;
}

Tables speedups_of_runs(const Tables& runs, bool is_weak) {
  Table table(
      "scalability", "Each run against r0",
      {run_column(), text_column("scaling", "strong or weak"), real_column("resources", "", "as in `runs`"),
       real_column("ideal_speedup", "x", "the ratio of resources to those of r0"),
       real_column("scaled_speedup", "x", "as in `metrics`"),
       real_column("efficiency_pct", "%", "scaled speedup / ideal speedup"),
       text_column("doubt", "that of the run, or else of r0")});
  Tables tables;
  const std::vector<Row> rows = runs.rows("runs");
  const Row& reference = rows.front();
  const double reference_s = metric_value(runs, reference.text("run"), "elapsed_s");
  for (const Row& row : rows) {
    const std::string& run = row.text("run");
    const std::string& doubt = row.text("doubt").empty() ? reference.text("doubt") : row.text("doubt");
    const double speedup = reference_s / metric_value(runs, run, "elapsed_s");
    const double ideal = row.real("resources") / reference.real("resources");
    const double scaled = is_weak ? speedup * ideal : speedup;
    const std::string_view time_gap = is_absent(speedup) ? "This run or r0 has no total time." : "";
    const std::string_view gap =
        is_absent(ideal) ? "The working threads of this run or of r0 are not all known." : time_gap;

    MetricRows metrics(run, doubt);
    metrics.add("speedup", speedup, time_gap, reported_scaling(runs, run, reference_s, "speedup"));
    metrics.add("scaled_speedup", scaled, is_weak ? gap : time_gap);
    metrics.add("scalability_gap", ideal / scaled, gap, reported_scaling(runs, run, reference_s, "gap"));
    tables.add(metrics.table());
    table.add_row({run, is_weak ? "weak" : "strong", row.real("resources"), ideal, scaled,
                   100 * scaled / ideal, doubt});
  }
  tables.add(table);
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
