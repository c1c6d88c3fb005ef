#include "analysis/openmp/rows.hpp"

#include "analysis/base/schema.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom {

namespace {

constexpr ColumnGroup region_columns(
    column<&RegionFigures::region>("the function that holds its body"),
    column<&RegionFigures::module>("base name of the binary"),
    column<&RegionFigures::source>("file and lines"), column<&RegionFigures::instances>("how often it ran"),
    column<&RegionFigures::elapsed_s>("s", "fork to join; from samples, the work of its busiest thread"),
    column<&RegionFigures::ideal_s>("s", "if all threads had equal work, and the runtime took no time"),
    column<&RegionFigures::gain_s>("s", "elapsed_s - ideal_s"),
    column<&RegionFigures::imbalance_s>("s", "the part of gain_s that unequal work causes"),
    column<&RegionFigures::lock_s>("s", "the part that locks, critical sections and ordered loops cause"),
    column<&RegionFigures::threads>("of its largest team"),
    column<&RegionFigures::shortest_s>("s", "of one instance"),
    column<&RegionFigures::longest_s>("s", "of one instance"),
    column<&RegionFigures::timed_by>("probe, samples or the source tool"));

}  // namespace

const Schema RegionRow::schema = schema_of<RegionRow>("regions", "OpenMP parallel regions; means over ranks",
                                                      run_column<RegionRow>, region_columns);

const Schema RankRegionRow::schema = schema_of<RankRegionRow>(
    "rank_regions", "The five OpenMP regions of each rank with the most to gain", run_column<RankRegionRow>,
    column<&RankRegionRow::rank>("its MPI rank"), region_columns);

const Schema BarrierRow::schema = schema_of<BarrierRow>(
    "barriers", "The barriers inside OpenMP regions, without the one that ends each; means over ranks",
    run_column<BarrierRow>, column<&BarrierRow::region>("the function that holds its body"),
    column<&BarrierRow::function>("that holds the barrier"), column<&BarrierRow::source>("file and line"),
    column<&BarrierRow::instances>("how often a team passed it"),
    column<&BarrierRow::wait_s>("s", "of the mean thread; part of the region's gain_s"));

const Schema OpenmpRankRow::schema = schema_of<OpenmpRankRow>(
    "openmp_ranks", "Each rank's time inside and outside OpenMP regions", run_column<OpenmpRankRow>,
    column<&OpenmpRankRow::rank>("its MPI rank"), column<&OpenmpRankRow::threads>("of its largest team"),
    column<&OpenmpRankRow::serial_s>("s", "its wall time outside regions and pauses"),
    column<&OpenmpRankRow::region_s>("s", "in regions"),
    column<&OpenmpRankRow::ideal_s>("s", "if all threads had equal work, and the runtime took no time"),
    column<&OpenmpRankRow::gain_s>("s", "region_s - ideal_s"));

const Schema RegionUsageRow::schema = schema_of<RegionUsageRow>(
    "region_usage", "The time of OpenMP regions by the number of their threads that worked at once",
    run_column<RegionUsageRow>, column<&RegionUsageRow::rank>("absent for the mean over ranks"),
    column<&RegionUsageRow::region>("the function that holds its body"),
    column<&RegionUsageRow::threads>("working"),
    column<&RegionUsageRow::elapsed_s>("s", "time with that many"),
    column<&RegionUsageRow::class_>("idle, poor, ok or ideal, against the region's largest team"));

const Schema RegionDurationRow::schema = schema_of<RegionDurationRow>(
    "region_durations", "The instances of OpenMP regions by their duration", run_column<RegionDurationRow>,
    column<&RegionDurationRow::rank>("absent for the sum over ranks"),
    column<&RegionDurationRow::region>("the function that holds its body"),
    column<&RegionDurationRow::from_s>("s", "exclusive"), column<&RegionDurationRow::to_s>("s", "inclusive"),
    column<&RegionDurationRow::instances>("in the bin"),
    column<&RegionDurationRow::elapsed_s>("s", "their sum"),
    column<&RegionDurationRow::class_>("fast, good or slow: whether their mean lies below 20% or above 80% "
                                       "of the way from the shortest to the longest"));

OpenmpTotals openmp_totals(const Tables& tables, std::string_view run) {
  const double region_s = metric_value(tables, run, "region_s");
  const double gain_s = metric_value(tables, run, "region_gain_s");
  return {.serial_s = metric_value(tables, run, "serial_s"),
          .region_s = region_s,
          .ideal_s = region_s - gain_s,
          .gain_s = gain_s,
          .gain_pct = 100 * gain_s / metric_value(tables, run, "elapsed_s")};
}

}  // namespace headroom
