#include "io/report/openmp_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "io/report/class_histogram.hpp"
#include "io/report/escape.hpp"
#include "io/report/shown_runs.hpp"
#include "io/report/side_by_side.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_regions_shown = 10;
constexpr std::size_t most_regions_drawn = 5;
constexpr std::size_t most_barriers_shown = 10;
constexpr std::size_t most_ranks_shown = 32;
constexpr std::size_t most_ranks_drawn = 4;

Text gain_cell(double seconds, const Row& run) {
  Text cell = quantity(seconds, "s", Basis::bound);
  cell.is_doubted = !run.text("doubt").empty();
  return cell;
}

Text ideal_heading() {
  return heading("Ideal (s)", "If all threads had equal work, and the runtime took no time.");
}

Grid openmp_totals_grid(const Tables& tables, const std::vector<Row>& runs) {
  Grid grid{.header = {{"Run"},
                       heading("Serial (s)", "Outside all regions."),
                       heading("In regions (s)"),
                       ideal_heading(),
                       heading("Potential gain (s)", "Time in regions less the ideal."),
                       heading("Of total time"),
                       {"Timed by"}}};
  for (const Row& run : runs) {
    const auto metric = [&](std::string_view name) { return metric_value(tables, run.text("run"), name); };
    const double gain_s = metric("region_gain_s");
    grid.rows.push_back(
        {{run_label(run)},
         seconds_cell(metric("serial_s")),
         seconds_cell(metric("region_s")),
         seconds_cell(metric("region_s") - gain_s),
         gain_cell(gain_s, run),
         share(100 * gain_s / metric("elapsed_s")),
         {tables.rows_of_run("regions", run.text("run")).front().text("timed_by"), Style::muted}});
  }
  return grid;
}

Grid top_regions_grid(const std::vector<Row>& regions, const Row& run, double elapsed_s) {
  Grid grid{.header = {{"Region"},
                       {"Source"},
                       heading("Instances"),
                       heading("Time (s)", "Fork to join; from samples, the work of the busiest thread."),
                       ideal_heading(),
                       heading("Gain (s)", "From samples, 0 where it is within the sampling error."),
                       heading("Imbalance (s)",
                               "The part of the gain that unequal work causes. The rest is "
                               "forking, joining and waking threads."),
                       heading("Gain of total time")},
            .is_sortable = true};
  for (const Row& region : regions | std::views::take(most_regions_shown)) {
    grid.rows.push_back({code_name(region.text("region")),
                         {region.text("source")},
                         number(region.real("instances"), 0),
                         seconds_cell(region.real("elapsed_s")),
                         seconds_cell(region.real("ideal_s")),
                         gain_cell(region.real("gain_s"), run),
                         gain_cell(region.real("imbalance_s"), run),
                         share(100 * region.real("gain_s") / elapsed_s)});
  }
  return grid;
}

/// A large team's levels are drawn in groups, each in the class of its highest.
std::vector<ClassifiedBar> usage_bars(const std::vector<Row>& levels, double team_size) {
  constexpr int most_bars = 32;
  const auto team = static_cast<int>(std::fmin(std::fmax(team_size, 1), UINT16_MAX));
  const int width = (team - 1) / most_bars + 1;
  std::vector<ClassifiedBar> bars;
  for (int highest = 0; highest < team + width; highest += width)
    bars.push_back({std::to_string(std::min(highest, team))});
  for (const Row& level : levels) {
    const auto threads = static_cast<int>(std::fmin(std::fmax(level.real("threads"), 0), team));
    ClassifiedBar& bar = bars[static_cast<std::size_t>((threads + width - 1) / width)];
    bar = {bar.label, bar.height + level.real("elapsed_s"), level.text("class")};
  }
  return bars;
}

/// A region of `regions` has no rank, and neither have the rows of its histograms.
void add_region_charts(const Tables& tables, const Row& region, const std::string& title, Charts& block) {
  const auto rows_in = [&](std::string_view table) {
    std::vector<Row> rows =
        where(tables.rows_of_run(table, region.text("run")), "region", region.text("region"));
    std::erase_if(rows, [&](const Row& row) {
      return is_absent(region.real("rank")) ? !is_absent(row.real("rank"))
                                            : row.real("rank") != region.real("rank");
    });
    return rows;
  };
  if (const std::vector<Row> levels = rows_in("region_usage"); !levels.empty()) {
    block.charts.push_back(class_histogram(
        {.title = title + ": usage", .x_title = "threads working at once", .y_title = "seconds"},
        usage_bars(levels, region.real("threads"))));
  }
  if (const std::vector<Row> bins = rows_in("region_durations"); !bins.empty()) {
    block.charts.push_back(class_histogram(
        {.title = title + ": durations", .x_title = "duration of an instance, up to", .y_title = "instances"},
        duration_bars(bins, "instances", [](const Row& bin) { return bin.real("to_s"); }, duration_text)));
  }
}

Grid barriers_grid(const std::vector<Row>& barriers, const Row& run) {
  Grid grid{.header = {{"Barrier in"},
                       {"Source"},
                       {"Region"},
                       heading("Instances"),
                       heading("Wait (s)", "Of the mean thread; part of the region's gain.")},
            .is_sortable = true};
  for (const Row& barrier : barriers | std::views::take(most_barriers_shown)) {
    grid.rows.push_back({code_name(barrier.text("function")),
                         {barrier.text("source")},
                         code_name(barrier.text("region")),
                         number(barrier.real("instances"), 0),
                         gain_cell(barrier.real("wait_s"), run)});
  }
  return grid;
}

Fold openmp_ranks_fold(const Tables& tables, const Row& run, std::vector<Row> ranks) {
  std::map<double, Row> top_region_of_rank;
  for (const Row& region : tables.rows_of_run("rank_regions", run.text("run")))
    top_region_of_rank.emplace(region.real("rank"), region);
  std::ranges::stable_sort(ranks, std::greater{},
                           [](const Row& rank) { return std::fmax(rank.real("gain_s"), 0); });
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
  for (const Row& rank : ranks | std::views::take(most_ranks_shown)) {
    const auto top = top_region_of_rank.find(rank.real("rank"));
    const bool has_top = top != top_region_of_rank.end();
    grid.rows.push_back({number(rank.real("rank"), 0), number(rank.real("threads"), 0),
                         seconds_cell(rank.real("serial_s")), seconds_cell(rank.real("region_s")),
                         seconds_cell(rank.real("ideal_s")), gain_cell(rank.real("gain_s"), run),
                         code_name(has_top ? top->second.text("region") : ""),
                         gain_cell(has_top ? top->second.real("gain_s") : absent, run)});
    if (has_top && grid.rows.size() <= most_ranks_drawn)
      add_region_charts(
          tables, top->second,
          fmt::format("Rank {}, {}", rank.real("rank"), shortened(top->second.text("region"), 40)), charts);
  }
  Fold fold{"openmp-ranks-" + run.text("run"),
            {{ranks.size() > most_ranks_shown
                  ? fmt::format("The {} of {} ranks with the most to gain", most_ranks_shown, ranks.size())
                  : "By rank"}},
            {std::move(grid)}};
  if (!charts.charts.empty()) fold.blocks.emplace_back(std::move(charts));
  return fold;
}

void add_openmp_run(const Tables& tables, const Row& run, std::vector<Block>& blocks) {
  const std::string& id = run.text("run");
  const std::vector<Row> regions = tables.rows_of_run("regions", id);
  blocks.emplace_back(Paragraph{
      {{run_label(run), Style::strong},
       {regions.size() > most_regions_shown
            ? fmt::format(": the {} of {} regions with the most to gain", most_regions_shown, regions.size())
            : ": regions"}}});
  blocks.emplace_back(top_regions_grid(regions, run, metric_value(tables, id, "elapsed_s")));
  Charts charts;
  for (const Row& region : regions | std::views::take(most_regions_drawn))
    add_region_charts(tables, region, shortened(region.text("region"), 48), charts);
  if (!charts.charts.empty())
    blocks.emplace_back(Fold{"openmp-histograms-" + id, {{"Usage and durations"}}, {std::move(charts)}});
  if (const std::vector<Row> barriers = tables.rows_of_run("barriers", id); !barriers.empty())
    blocks.emplace_back(
        Fold{"openmp-barriers-" + id, {{"Barriers inside regions"}}, {barriers_grid(barriers, run)}});
  if (std::vector<Row> ranks = tables.rows_of_run("openmp_ranks", id); ranks.size() > 1)
    blocks.emplace_back(openmp_ranks_fold(tables, run, std::move(ranks)));
}

}  // namespace

Section openmp_section(const Tables& tables) {
  Section section{"openmp", "OpenMP"};
  std::vector<Row> runs = shown_runs(tables, "regions", most_runs_in_tables);
  const auto has_teams = [&](const Row& run) {
    return run.real("threads") > run.real("ranks") ||
           std::ranges::any_of(tables.rows_of_run("regions", run.text("run")),
                               [](const Row& region) { return region.real("threads") > 1; });
  };
  if (std::ranges::none_of(runs, has_teams)) return section;
  section.blocks.emplace_back(openmp_totals_grid(tables, runs));
  section.blocks.emplace_back(remark(
      "Means over ranks. The probe times every instance; samples tell only each thread's total work in a "
      "region, and so miss imbalance that moves from thread to thread."));
  std::erase_if(runs, std::not_fn(has_teams));
  for (const Row& run : evenly_spaced(runs, most_runs_in_charts)) add_openmp_run(tables, run, section.blocks);
  return section;
}

}  // namespace headroom::report
