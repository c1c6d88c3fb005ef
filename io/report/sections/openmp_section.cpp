#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/openmp/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/class_histogram.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"
#include "io/report/sections/side_by_side.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_regions_shown = 10;
constexpr std::size_t most_regions_drawn = 5;
constexpr std::size_t most_barriers_shown = 10;
constexpr std::size_t most_ranks_shown = 32;
constexpr std::size_t most_ranks_drawn = 4;

Text gain_cell(double seconds, const RunRow& run) {
  Text cell = quantity(seconds, "s", Basis::bound);
  cell.is_doubted = !run.doubt.empty();
  return cell;
}

Text ideal_heading() {
  return heading("Ideal (s)", "If all threads had equal work, and the runtime took no time.");
}

Grid openmp_totals_grid(const Tables& tables, const std::vector<RunRow>& runs) {
  Grid grid{.header = {{"Run"},
                       heading("Serial (s)", "Outside all regions."),
                       heading("In regions (s)"),
                       ideal_heading(),
                       heading("Potential gain (s)", "Time in regions less the ideal."),
                       heading("Of total time"),
                       {"Timed by"}}};
  for (const RunRow& run : runs) {
    const OpenmpTotals totals = openmp_totals(tables, run.run);
    grid.rows.push_back({{run_label(run)},
                         seconds_cell(totals.serial_s),
                         seconds_cell(totals.region_s),
                         seconds_cell(totals.ideal_s),
                         gain_cell(totals.gain_s, run),
                         share(totals.gain_pct),
                         {tables.rows<RegionRow>(run.run).front().timed_by, Style::muted}});
  }
  return grid;
}

Grid top_regions_grid(const std::vector<RegionRow>& regions, const RunRow& run, double elapsed_s) {
  Grid grid{.header = {{"Region"},
                       {"Source"},
                       heading("Instances"),
                       heading("Time (s)", "Fork to join; from samples, the work of the busiest thread."),
                       ideal_heading(),
                       heading("Gain (s)", "From samples, 0 where it is within the sampling error."),
                       heading("Imbalance (s)", "The part of the gain that unequal work causes."),
                       heading("Locks (s)",
                               "The part that locks, critical sections and ordered loops cause. The rest is "
                               "forking, joining and waking threads."),
                       heading("Gain of total time")},
            .is_sortable = true};
  for (const RegionRow& region : regions | std::views::take(most_regions_shown)) {
    grid.rows.push_back({code_name(region.region),
                         {region.source},
                         number(region.instances, 0),
                         seconds_cell(region.elapsed_s),
                         seconds_cell(region.ideal_s),
                         gain_cell(region.gain_s, run),
                         gain_cell(region.imbalance_s, run),
                         gain_cell(region.lock_s, run),
                         share(region.gain_pct(elapsed_s))});
  }
  return grid;
}

/// A large team's levels are drawn in groups, each in the class of its highest.
std::vector<ClassifiedBar> usage_bars(const std::vector<RegionUsageRow>& levels, double team_size) {
  constexpr int most_bars = 32;
  const auto team = static_cast<int>(std::fmin(std::fmax(team_size, 1), UINT16_MAX));
  const int width = (team - 1) / most_bars + 1;
  std::vector<ClassifiedBar> bars;
  for (int highest = 0; highest < team + width; highest += width)
    bars.push_back({std::to_string(std::min(highest, team))});
  for (const RegionUsageRow& level : levels) {
    const auto threads = static_cast<int>(std::fmin(std::fmax(as_real(level.threads), 0), team));
    ClassifiedBar& bar = bars[static_cast<std::size_t>((threads + width - 1) / width)];
    bar = {bar.label, bar.height + level.elapsed_s, level.class_};
  }
  return bars;
}

template <class Row>
std::vector<Row> rows_of_region(const Tables& tables, const RegionFigures& region, double rank) {
  std::vector<Row> rows = tables.rows_where(region.run, &Row::region, region.region);
  std::erase_if(rows,
                [&](const Row& row) { return is_absent(rank) ? !is_absent(row.rank) : row.rank != rank; });
  return rows;
}

/// `rank` is absent for the histograms over all ranks.
void add_region_charts(const Tables& tables, const RegionFigures& region, double rank,
                       const std::string& title, Charts& block) {
  if (const auto levels = rows_of_region<RegionUsageRow>(tables, region, rank); !levels.empty()) {
    block.charts.push_back(class_histogram(
        {.title = title + ": usage", .x_title = "threads working at once", .y_title = "seconds"},
        usage_bars(levels, as_real(region.threads))));
  }
  std::vector<DurationBin> bins;
  for (const RegionDurationRow& bin : rows_of_region<RegionDurationRow>(tables, region, rank))
    bins.push_back({bin.to_s, as_real(bin.instances), bin.class_});
  if (!bins.empty()) {
    block.charts.push_back(class_histogram(
        {.title = title + ": durations", .x_title = "duration of an instance, up to", .y_title = "instances"},
        duration_bars(bins, duration_text)));
  }
}

Grid barriers_grid(const std::vector<BarrierRow>& barriers, const RunRow& run) {
  Grid grid{.header = {{"Barrier in"},
                       {"Source"},
                       {"Region"},
                       heading("Instances"),
                       heading("Wait (s)", "Of the mean thread; part of the region's gain.")},
            .is_sortable = true};
  for (const BarrierRow& barrier : barriers | std::views::take(most_barriers_shown)) {
    grid.rows.push_back({code_name(barrier.function),
                         {barrier.source},
                         code_name(barrier.region),
                         number(barrier.instances, 0),
                         gain_cell(barrier.wait_s, run)});
  }
  return grid;
}

Fold openmp_ranks_fold(const Tables& tables, const RunRow& run, std::vector<OpenmpRankRow> ranks) {
  std::map<std::int64_t, RankRegionRow> top_region_of_rank;
  for (const RankRegionRow& region : tables.rows<RankRegionRow>(run.run))
    top_region_of_rank.emplace(region.rank, region);
  std::ranges::stable_sort(ranks, std::greater{},
                           [](const OpenmpRankRow& rank) { return std::fmax(rank.gain_s, 0); });
  Grid grid{.header = {heading("Rank"),
                       heading("Threads"),
                       heading("Serial (s)"),
                       heading("In regions (s)"),
                       ideal_heading(),
                       heading("Gain (s)"),
                       {"Region with the most to gain"},
                       heading("Its gain (s)")},
            .is_sortable = true};
  Charts charts;
  for (const OpenmpRankRow& rank : ranks | std::views::take(most_ranks_shown)) {
    const auto top = top_region_of_rank.find(rank.rank);
    const bool has_top = top != top_region_of_rank.end();
    grid.rows.push_back({number(as_real(rank.rank), 0), number(as_real(rank.threads), 0),
                         seconds_cell(rank.serial_s), seconds_cell(rank.region_s), seconds_cell(rank.ideal_s),
                         gain_cell(rank.gain_s, run), code_name(has_top ? top->second.region : ""),
                         gain_cell(has_top ? top->second.gain_s : absent, run)});
    if (has_top && grid.rows.size() <= most_ranks_drawn)
      add_region_charts(tables, top->second, as_real(rank.rank),
                        fmt::format("Rank {}, {}", rank.rank, shortened(top->second.region, 40)), charts);
  }
  Fold fold{"openmp-ranks-" + run.run,
            {{ranks.size() > most_ranks_shown
                  ? fmt::format("The {} of {} ranks with the most to gain", most_ranks_shown, ranks.size())
                  : "By rank"}},
            {std::move(grid)}};
  if (!charts.charts.empty()) fold.blocks.emplace_back(std::move(charts));
  return fold;
}

void add_openmp_run(const Tables& tables, const RunRow& run, std::vector<Block>& blocks) {
  const std::string& id = run.run;
  const std::vector<RegionRow> regions = tables.rows<RegionRow>(id);
  blocks.emplace_back(Paragraph{
      {{run_label(run), Style::strong},
       {regions.size() > most_regions_shown
            ? fmt::format(": the {} of {} regions with the most to gain", most_regions_shown, regions.size())
            : ": regions"}}});
  blocks.emplace_back(top_regions_grid(regions, run, metric_value(tables, id, "elapsed_s")));
  Charts charts;
  for (const RegionRow& region : regions | std::views::take(most_regions_drawn))
    add_region_charts(tables, region, absent, shortened(region.region, 48), charts);
  if (!charts.charts.empty())
    blocks.emplace_back(Fold{"openmp-histograms-" + id, {{"Usage and durations"}}, {std::move(charts)}});
  if (const std::vector<BarrierRow> barriers = tables.rows<BarrierRow>(id); !barriers.empty())
    blocks.emplace_back(
        Fold{"openmp-barriers-" + id, {{"Barriers inside regions"}}, {barriers_grid(barriers, run)}});
  if (std::vector<OpenmpRankRow> ranks = tables.rows<OpenmpRankRow>(id); ranks.size() > 1)
    blocks.emplace_back(openmp_ranks_fold(tables, run, std::move(ranks)));
}

}  // namespace

Section openmp_section(const Tables& tables) {
  Section section{"openmp", "OpenMP"};
  std::vector<RunRow> runs = shown_runs<RegionRow>(tables, most_runs_in_tables);
  const auto has_teams = [&](const RunRow& run) {
    return as_real(run.threads) > as_real(run.ranks) ||
           std::ranges::any_of(tables.rows<RegionRow>(run.run),
                               [](const RegionRow& region) { return region.threads > 1; });
  };
  if (std::ranges::none_of(runs, has_teams)) return section;
  section.blocks.emplace_back(openmp_totals_grid(tables, runs));
  section.blocks.emplace_back(remark(
      "Means over ranks. The probe times every instance; samples tell only each thread's total work in a "
      "region, and so miss imbalance that moves from thread to thread."));
  std::erase_if(runs, std::not_fn(has_teams));
  for (const RunRow& run : evenly_spaced(runs, most_runs_in_charts))
    add_openmp_run(tables, run, section.blocks);
  return section;
}

}  // namespace headroom::report
