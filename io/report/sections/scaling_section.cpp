#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "analysis/runs/rows.hpp"
#include "analysis/scaling/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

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

Chart speedup_chart(const std::vector<ConfigurationRow>& configurations, bool is_weak) {
  Chart chart{.title = "Scalability speedup",
              .x_title = "configuration",
              .y_title = is_weak ? "scaled speedup over r0" : "speedup over r0",
              .caption = "Vertical lines span the repetitions."};
  ChartSeries ideal{"ideal", Mark::dashed_line, grey};
  ChartSeries measured{"measured", Mark::line, 0};
  for (const ConfigurationRow& row : configurations) {
    chart.labels.push_back(configuration_label(row));
    const ScaledSpeedup speedup = row.scaled_speedup(configurations.front(), is_weak);
    ideal.values.push_back(speedup.ideal);
    measured.values.push_back(speedup.median);
    measured.low.push_back(speedup.low);
    measured.high.push_back(speedup.high);
  }
  if (std::ranges::all_of(measured.low, is_absent)) chart.caption.clear();
  chart.series = {ideal, measured};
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
  constexpr std::array<std::pair<const char*, const char*>, 12> kinds{{{"loop", "loops"},
                                                                       {"function", "other code"},
                                                                       {"mpi", "MPI"},
                                                                       {"openmp", "OpenMP waiting"},
                                                                       {"serial", "serial code"},
                                                                       {"kernel", "kernel"},
                                                                       {"blocked", "blocked or unknown"},
                                                                       {"locks", "locks"},
                                                                       {"io", "I/O"},
                                                                       {"sleep", "sleep"},
                                                                       {"idle", "idle"},
                                                                       {"preempted", "preempted"}}};
  Chart chart{.title = "Lost time",
              .x_title = "configuration",
              .y_title = "% of the total time",
              .is_stacked = true,
              .caption = "Kinds that scale better than ideally are not drawn."};
  for (const ConfigurationRow& row : configurations) chart.labels.push_back(configuration_label(row));
  for (std::size_t colour = 0; const auto& [kind, label] : kinds) {
    ChartSeries series{label, Mark::bars, colour++};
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

Grid lost_parts_grid(const std::vector<LostTimeRow>& parts, const ConfigurationRow& configuration) {
  Grid grid{.header = {{"Part"},
                       {"Source"},
                       heading("Time (s)", "Of the average working thread."),
                       heading("Ideal (s)", "If its time in r0 scaled ideally."),
                       heading("Lost (s)"),
                       heading("Lost (% of the time)")}};
  for (const LostTimeRow& part : parts) {
    const std::string& kind = part.kind;
    Text name = kind == "loop" || kind == "function" ? code_name(part.part) : Text{part.part};
    Text lost = timed_cell(part, &LostTimeRow::lost_pct, "%");
    lost.bar_pct = std::max(lost.value, 0.0);
    const std::string& place = part.source.empty() ? part.module : part.source;
    grid.rows.push_back({name,
                         {(kind == "loop" ? "loop, " : "") + place},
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

/// The last configuration is open, and the others are folded.
void add_lost_parts(const Tables& tables, const std::vector<ConfigurationRow>& configurations,
                    std::vector<Block>& blocks) {
  bool is_first = true;
  for (const ConfigurationRow& row : std::views::reverse(configurations)) {
    const std::vector<LostTimeRow> parts = tables.rows<LostTimeRow>(row.run);
    if (parts.empty()) continue;
    const Text title{fmt::format("Where {} loses time", shortened(row.configuration, 64)), Style::strong};
    if (std::exchange(is_first, false)) {
      blocks.insert(blocks.end(), {Paragraph{{title}}, lost_parts_grid(parts, row)});
    } else {
      blocks.emplace_back(Fold{"", {title}, {lost_parts_grid(parts, row)}});
    }
  }
}

}  // namespace

Section scaling_section(const Tables& tables) {
  Section section{"scaling", "Scalability"};
  if (tables.count<RunRow>() < 2 || !tables.find<ConfigurationRow>()) return section;
  const std::vector<ConfigurationRow> configurations =
      evenly_spaced(tables.rows<ConfigurationRow>(), most_runs_in_tables);
  if (std::ranges::all_of(texts_of(configurations, &ConfigurationRow::layout), &std::string::empty))
    return section;
  const auto lacks_time = [](const ConfigurationRow& row) { return is_absent(row.elapsed_s); };
  if (std::ranges::all_of(configurations, lacks_time)) return section;
  if (configurations.size() == 1) return {"scaling", "Repetitions", {configurations_grid(configurations)}};

  const std::string kind = tables.rows<ScalabilityRow>().at(0).scaling;
  Charts charts{{speedup_chart(configurations, kind == "weak"), efficiency_chart(configurations)}};
  if (Chart lost = lost_time_chart(tables, configurations); !lost.series.empty())
    charts.charts.push_back(lost);
  section.blocks = {remark(fmt::format("Under {} scaling, against the configuration of r0.{}", kind,
                                       std::ranges::any_of(configurations, is_doubted_row)
                                           ? " Marked figures are in doubt: see the warning at the top."
                                           : "")),
                    configurations_grid(configurations), charts};
  add_lost_parts(tables, configurations, section.blocks);
  return section;
}

}  // namespace headroom::report
