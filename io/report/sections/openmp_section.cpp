#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/openmp/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/class_histogram.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/source_listing.hpp"

namespace headroom::report {
namespace {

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
    grid.rows.push_back({run_cell(run),
                         seconds_cell(totals.serial_s),
                         seconds_cell(totals.region_s),
                         seconds_cell(totals.ideal_s),
                         gain_cell(totals.gain_s, run),
                         share(totals.gain_pct),
                         {tables.rows<RegionRow>(run.run).front().timed_by, Style::muted}});
  }
  return grid;
}

Text region_name(const ShownRun& shown, const std::string& region) {
  return code_name(region, shown.places.region(region));
}

Grid regions_grid(const ShownRun& shown, const std::vector<RegionRow>& regions) {
  const Line header{{"Region"},
                    {"Source"},
                    heading("Instances"),
                    heading("Time (s)", "Fork to join; from samples, the work of the busiest thread."),
                    ideal_heading(),
                    heading("Gain (s)", "From samples, 0 where it is within the sampling error."),
                    heading("Imbalance (s)", "The part of the gain that unequal work causes."),
                    heading("Locks (s)",
                            "The part that locks, critical sections and ordered loops cause. The rest is "
                            "forking, joining and waking threads."),
                    heading("Gain of total time (%)")};
  const double elapsed_s = shown.metric("elapsed_s");
  return shown.grid("", regions, header, [&](const RegionRow& region) -> Line {
    return {region_name(shown, region.region),
            {.text = region.source, .link = shown.places.region(region.region)},
            number(region.instances, 0),
            seconds_cell(region.elapsed_s),
            seconds_cell(region.ideal_s),
            gain_cell(region.gain_s, shown.run),
            gain_cell(region.imbalance_s, shown.run),
            gain_cell(region.lock_s, shown.run),
            share(region.gain_pct(elapsed_s))};
  });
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

Grid barriers_grid(const ShownRun& shown, const std::vector<BarrierRow>& barriers) {
  return shown.grid("Barriers inside regions", barriers,
                    {{"Barrier in"},
                     {"Source"},
                     {"Region"},
                     heading("Instances"),
                     heading("Wait (s)", "Of the mean thread; part of the region's gain.")},
                    [&](const BarrierRow& barrier) -> Line {
                      return {shown.function(barrier.function), shown.source(barrier.source),
                              region_name(shown, barrier.region), number(barrier.instances, 0),
                              gain_cell(barrier.wait_s, shown.run)};
                    });
}

void add_openmp_ranks(const ShownRun& shown, std::vector<Block>& blocks) {
  std::vector<OpenmpRankRow> ranks = shown.rows<OpenmpRankRow>();
  if (ranks.size() < 2) return;
  std::map<std::int64_t, RankRegionRow> top_region_of_rank;
  for (const RankRegionRow& region : shown.rows<RankRegionRow>())
    top_region_of_rank.emplace(region.rank, region);
  std::ranges::stable_sort(ranks, std::greater{},
                           [](const OpenmpRankRow& rank) { return std::fmax(rank.gain_s, 0); });
  const Line header{heading("Rank"),
                    heading("Threads"),
                    heading("Serial (s)"),
                    heading("In regions (s)"),
                    ideal_heading(),
                    heading("Gain (s)"),
                    {"Region with the most to gain"},
                    heading("Its gain (s)")};
  blocks.emplace_back(
      shown.with_room(std::min<std::size_t>(shown.most_rows, 64))
          .grid("The ranks, by what they could gain", ranks, header, [&](const OpenmpRankRow& rank) -> Line {
            const RankRegionRow& top = top_region_of_rank[rank.rank];
            return {number(as_real(rank.rank), 0),  number(as_real(rank.threads), 0),
                    seconds_cell(rank.serial_s),    seconds_cell(rank.region_s),
                    seconds_cell(rank.ideal_s),     gain_cell(rank.gain_s, shown.run),
                    region_name(shown, top.region), gain_cell(top.gain_s, shown.run)};
          }));
}

/// The histograms of all ranks together, and of those with the most to gain in it.
Section region_charts(const ShownRun& shown, const RegionRow& region, std::vector<RankRegionRow> ranks) {
  Charts charts;
  add_region_charts(shown.tables, region, absent, shown.run.ranks > 1 ? "All ranks" : "The team", charts);
  if (ranks.size() > 1) {
    charts.charts.push_back(rank_chart<RankRegionRow>(
        "Time by rank", ranks,
        {{"time", &RankRegionRow::elapsed_s}, {"potential gain", &RankRegionRow::gain_s}}));
    charts.charts.back().caption =
        "A rank has a bar if this is among its five regions with the most to gain.";
    const RankRegionRow worst =
        std::ranges::max(ranks, {}, [](const RankRegionRow& row) { return or_zero(row.gain_s); });
    add_region_charts(shown.tables, worst, as_real(worst.rank),
                      fmt::format("Rank {}, which could gain most", worst.rank), charts);
  }
  return {"histograms", "Usage and durations", {std::move(charts)}};
}

}  // namespace

Section openmp_totals_section(const Tables& tables) {
  const std::vector<RunRow> runs = shown_runs<RegionRow>(tables, most_runs_in_tables);
  const auto has_teams = [&](const RunRow& run) {
    return as_real(run.threads) > as_real(run.ranks) ||
           std::ranges::any_of(tables.rows<RegionRow>(run.run),
                               [](const RegionRow& region) { return region.threads > 1; });
  };
  if (std::ranges::none_of(runs, has_teams)) return {};
  return {"openmp",
          "Serial and parallel time",
          {openmp_totals_grid(tables, runs),
           remark("These are means over ranks. The probe times every instance. Samples tell only each "
                  "thread's total "
                  "work in a region, and so miss imbalance that moves from thread to thread.")}};
}

Section openmp_section(const ShownRun& shown) {
  Section section{
      "regions",
      "OpenMP regions",
      {regions_grid(shown, shown.rows<RegionRow>()), barriers_grid(shown, shown.rows<BarrierRow>())}};
  if (shown.tables.count<RegionRow>(shown.run.run) > 0) add_openmp_ranks(shown, section.blocks);
  return section;
}

std::vector<Section> region_pages(const ShownRun& shown) {
  const std::size_t most_drawn = 60 / shown.detailed_runs;
  const std::vector<BarrierRow> barriers = shown.rows<BarrierRow>();
  const std::vector<RankRegionRow> ranks = shown.rows<RankRegionRow>();
  Listings listings(shown, 0.15);
  std::vector<Section> sections;
  for (std::size_t drawn = 0; const RegionRow& region : shown.rows<RegionRow>()) {
    const std::string page = shown.places.region(region.region);
    if (page.empty()) continue;
    Grid figures = regions_grid(shown, {region});
    figures.is_sortable = false;
    add_to_page(
        page,
        {{"figures", "", {std::move(figures)}},
         listings.source_around(region.source, 2),
         {"barriers", "", {barriers_grid(shown, where(barriers, &BarrierRow::region, region.region))}},
         drawn++ < most_drawn
             ? region_charts(shown, region, where(ranks, &RankRegionRow::region, region.region))
             : Section{"histograms",
                       "",
                       {remark(fmt::format("Only the {} regions with the most to gain have charts.",
                                           most_drawn))}},
         surroundings_section(shown, region.region, region.module)},
        sections);
  }
  return sections;
}

std::vector<Section> regions_by_run(const Tables& tables, const Places& places) {
  std::map<std::string, std::vector<TimeInRun>> of_page;
  for (const RunRow& run : places.runs()) {
    for (const RegionRow& row : tables.rows<RegionRow>(run.run))
      of_page[places.region(row.region)].push_back({run, row.elapsed_s, {gain_cell(row.gain_s, run)}});
  }
  return by_run_sections(of_page, {heading("Time (s)", "On the mean rank."), heading("Gain (s)")});
}

}  // namespace headroom::report
