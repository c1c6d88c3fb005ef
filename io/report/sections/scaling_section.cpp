#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "analysis/base/text.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/scaling/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

bool is_doubted_row(const ConfigurationRow& row) { return !row.doubt.empty(); }

template <class Row>
Text timed_cell(const Row& row, double Row::* column, std::string_view unit) {
  Text cell = quantity(row.*column, unit);
  cell.is_doubted = !row.doubt.empty() && !is_absent(cell.value);
  return cell;
}

std::string configuration_label(const ConfigurationRow& row) {
  return shortened(row.configuration, 18) + (is_doubted_row(row) ? " (?)" : "");
}

Grid configurations_grid(const std::vector<ConfigurationRow>& configurations) {
  Grid grid{.header = {{"Configuration"},
                       heading("Layout", "Ranks x working threads of a rank.", false),
                       heading("Runs", "Repetitions. Those in doubt count only if all are.", false),
                       heading("Time (s)", "The median of the repetitions."),
                       heading("Spread (%)", "From the fastest to the slowest repetition."),
                       heading("Speedup"),
                       heading("Lost (s)", "Time beyond what ideal scaling from r0 would take."),
                       heading("Efficiency (%)", "Ideal time / time.")}};
  for (const ConfigurationRow& row : configurations) {
    Text efficiency = timed_cell(row, &ConfigurationRow::efficiency_pct, "%");
    efficiency.bar_pct = std::min(efficiency.value, 100.0);
    grid.rows.push_back({{shortened(row.configuration, 64), Style::strong},
                         {row.layout},
                         {shortened(row.runs, 40)},
                         timed_cell(row, &ConfigurationRow::elapsed_s, "s"),
                         timed_cell(row, &ConfigurationRow::spread_pct, "%"),
                         timed_cell(row, &ConfigurationRow::speedup, "x"),
                         timed_cell(row, &ConfigurationRow::lost_s, "s"),
                         efficiency});
  }
  return grid;
}

Chart speedup_chart(const std::vector<ConfigurationRow>& configurations, bool is_weak,
                    const ConfigurationRow& reference) {
  Chart chart{.title = "Scalability speedup",
              .x_title = "configuration",
              .y_title = is_weak ? "scaled speedup over r0" : "speedup over r0",
              .caption = "Vertical lines span the repetitions."};
  ChartSeries ideal{"ideal", Mark::dashed_line, grey};
  ChartSeries measured{"measured", Mark::line, 0};
  for (const ConfigurationRow& row : configurations) {
    chart.labels.push_back(configuration_label(row));
    const ScaledSpeedup speedup = row.scaled_speedup(reference, is_weak);
    ideal.values.push_back(speedup.ideal);
    measured.values.push_back(speedup.median);
    measured.low.push_back(speedup.low);
    measured.high.push_back(speedup.high);
  }
  if (std::ranges::all_of(measured.low, is_absent)) chart.caption.clear();
  chart.series = {ideal, measured};
  return chart;
}

/// Against the working threads, if those take more than two values. The line then joins the fastest
/// configuration of each.
Chart scaling_curve(const std::vector<ConfigurationRow>& configurations, bool is_weak) {
  std::map<double, ConfigurationRow> fastest;
  for (const ConfigurationRow& row : configurations) {
    if (!std::isnormal(row.resources) || row.resources < 0 || !(row.elapsed_s > 0)) continue;
    ConfigurationRow& best = fastest.try_emplace(row.resources, row).first->second;
    if (row.elapsed_s < best.elapsed_s) best = row;
  }
  if (fastest.size() < 3) return speedup_chart(configurations, is_weak, configurations.front());
  const auto rows = std::views::values(fastest);
  Chart chart = speedup_chart({rows.begin(), rows.end()}, is_weak, configurations.front());
  chart.x_title = "working threads";
  chart.is_logarithmic = true;
  chart.labels.clear();
  for (const ConfigurationRow& row : rows) {
    chart.positions.push_back(row.resources);
    chart.labels.push_back(readable_number(row.resources) + (is_doubted_row(row) ? " (?)" : ""));
  }
  if (fastest.size() < configurations.size()) chart.series.back().name = "the fastest configuration";
  return chart;
}

Chart efficiency_chart(const std::vector<ConfigurationRow>& configurations) {
  Chart chart{
      .title = "Scaling efficiency",
      .x_title = "configuration",
      .y_title = "% of the ideal speedup",
      .series = {{"measured", Mark::bars, 0, reals_of(configurations, &ConfigurationRow::efficiency_pct)}}};
  for (const ConfigurationRow& row : configurations) chart.labels.push_back(configuration_label(row));
  return chart;
}

Chart lost_time_chart(const Tables& tables, const std::vector<ConfigurationRow>& configurations) {
  // With the colours that the wall time gives them.
  constexpr auto kinds = std::to_array<std::tuple<const char*, const char*, std::size_t>>(
      {{"loop", "loops", 0},
       {"function", "other code", 10},
       {"mpi", "MPI", 3},
       {"openmp", "OpenMP waiting", 1},
       {"serial", "serial code", 6},
       {"kernel", "kernel", 9},
       {"blocked", "blocked or unknown", grey},
       {"locks", "locks", 7},
       {"io", "I/O", 8},
       {"sleep", "sleep", 2},
       {"idle", "idle", 5},
       {"preempted", "preempted", 4}});
  Chart chart{.title = "Lost time",
              .x_title = "configuration",
              .y_title = "% of the total time",
              .is_stacked = true,
              .caption = "Kinds that scale better than ideally are not drawn."};
  for (const ConfigurationRow& row : configurations) chart.labels.push_back(configuration_label(row));
  for (const auto& [kind, label, colour] : kinds) {
    ChartSeries series{label, Mark::bars, colour};
    for (const ConfigurationRow& row : configurations) {
      double lost_pct = 0;
      for (const LostTimeRow& part : tables.rows_where(row.run, &LostTimeRow::kind, kind))
        lost_pct += part.lost_pct;
      series.values.push_back(std::max(lost_pct, 0.0));
    }
    if (std::ranges::max(series.values) > 0) chart.series.push_back(std::move(series));
  }
  return chart;
}

Grid lost_parts_grid(const ShownRun& shown, const std::vector<LostTimeRow>& parts,
                     const ConfigurationRow& configuration) {
  Grid grid{.header = {{"Part"},
                       {"Source"},
                       heading("Time (s)", "Of the average working thread."),
                       heading("Ideal (s)", "If its time in r0 scaled ideally."),
                       heading("Lost (s)"),
                       heading("Lost (% of the time)")}};
  for (const LostTimeRow& part : parts) {
    const std::string& kind = part.kind;
    Text name = kind == "loop" || kind == "function" ? shown.function(part.part, part.module)
                                                     : shown.places.linked(shown.run.run, part.part);
    Text lost = timed_cell(part, &LostTimeRow::lost_pct, "%");
    lost.bar_pct = std::max(lost.value, 0.0);
    const std::string& place = part.source.empty() ? part.module : part.source;
    grid.rows.push_back({name,
                         {.text = (kind == "loop" ? "loop, " : "") + place,
                          .link = shown.places.at_source(shown.run.run, part.source)},
                         timed_cell(part, &LostTimeRow::time_s, "s"),
                         timed_cell(part, &LostTimeRow::ideal_s, "s"),
                         timed_cell(part, &LostTimeRow::lost_s, "s"),
                         lost});
  }
  grid.rows.push_back({{"Total", Style::strong},
                       {},
                       timed_cell(configuration, &ConfigurationRow::elapsed_s, "s"),
                       timed_cell(configuration, &ConfigurationRow::ideal_s, "s"),
                       timed_cell(configuration, &ConfigurationRow::lost_s, "s"),
                       quantity(configuration.lost_pct(), "%")});
  return grid;
}

/// None if the runs are no study of scaling, and no repetitions.
std::vector<ConfigurationRow> shown_configurations(const Tables& tables) {
  std::vector<ConfigurationRow> configurations =
      evenly_spaced(tables.rows<ConfigurationRow>(), most_runs_in_tables);
  const bool is_study =
      tables.count<RunRow>() > 1 &&
      !std::ranges::all_of(configurations, &std::string::empty, &ConfigurationRow::layout) &&
      !std::ranges::all_of(configurations, is_absent, &ConfigurationRow::elapsed_s);
  if (!is_study) configurations.clear();
  return configurations;
}

bool is_weak_study(const Tables& tables) { return tables.rows<ScalabilityRow>().at(0).scaling == "weak"; }

}  // namespace

Section scaling_curve_section(const Tables& tables) {
  const std::vector<ConfigurationRow> configurations = shown_configurations(tables);
  const auto differs = [&](const ConfigurationRow& row) {
    return std::abs(row.resources - configurations.front().resources) > 0;
  };
  if (std::ranges::none_of(configurations, differs)) return {};
  Chart chart = scaling_curve(configurations, is_weak_study(tables));
  chart.title.clear();
  return {.id = "curve", .title = "How it scales", .blocks = {Charts{{chart}}}, .is_half = true};
}

Section scaling_section(const Tables& tables) {
  const std::vector<ConfigurationRow> configurations = shown_configurations(tables);
  if (configurations.empty()) return {};
  if (configurations.size() == 1) return {"scaling", "Repetitions", {configurations_grid(configurations)}};
  const bool is_weak = is_weak_study(tables);
  return {
      "scaling",
      "Scalability",
      {remark(fmt::format("Under {} scaling, against the configuration of r0.{}", is_weak ? "weak" : "strong",
                          std::ranges::any_of(configurations, is_doubted_row)
                              ? " Marked figures are in doubt: see the warning in the summary."
                              : "")),
       configurations_grid(configurations),
       Charts{{scaling_curve(configurations, is_weak), efficiency_chart(configurations),
               lost_time_chart(tables, configurations)}}}};
}

Section lost_time_section(const ShownRun& shown) {
  for (const ConfigurationRow& row : shown.tables.rows<ConfigurationRow>()) {
    if (std::ranges::count(words_of(row.runs), shown.run.run) == 0) continue;
    const std::vector<LostTimeRow> parts = shown.tables.rows<LostTimeRow>(row.run);
    if (parts.empty()) break;
    return {"lost-time",
            fmt::format("Where {} loses time", shortened(row.configuration, 64)),
            {lost_parts_grid(shown, parts, row)}};
  }
  return {};
}

}  // namespace headroom::report
