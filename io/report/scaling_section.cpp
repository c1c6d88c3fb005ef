#include "io/report/scaling_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "io/report/escape.hpp"
#include "io/report/shown_runs.hpp"

namespace headroom::report {
namespace {

bool is_doubted_row(const Row& row) { return !row.text("doubt").empty(); }

Text timed_cell(const Row& row, std::string_view column, std::string_view unit) {
  Text cell = quantity(row.real(column), unit);
  cell.is_doubted = is_doubted_row(row) && !is_absent(cell.value);
  return cell;
}

std::string configuration_label(const Row& row) {
  return shortened(row.text("configuration"), 18) + (is_doubted_row(row) ? " (?)" : "");
}

Grid configurations_grid(const std::vector<Row>& configurations) {
  Grid grid{.header = {{"Configuration"},
                       heading("Layout", "Ranks x working threads of a rank.", false),
                       heading("Runs", "Repetitions. Those in doubt count only if all are.", false),
                       heading("Time (s)", "The median of the repetitions."),
                       heading("Spread (%)", "From the fastest to the slowest repetition."),
                       heading("Speedup"),
                       heading("Lost (s)", "Time beyond what ideal scaling from r0 would take."),
                       heading("Efficiency (%)", "Ideal time / time.")}};
  for (const Row& row : configurations) {
    Text efficiency = timed_cell(row, "efficiency_pct", "%");
    efficiency.bar_pct = std::min(efficiency.value, 100.0);
    grid.rows.push_back({{shortened(row.text("configuration"), 64), Style::strong},
                         {row.text("layout")},
                         {shortened(row.text("runs"), 40)},
                         timed_cell(row, "elapsed_s", "s"),
                         timed_cell(row, "spread_pct", "%"),
                         timed_cell(row, "speedup", "x"),
                         timed_cell(row, "lost_s", "s"),
                         efficiency});
  }
  return grid;
}

Chart speedup_chart(const std::vector<Row>& configurations, bool is_weak) {
  Chart chart{.title = "Scalability speedup",
              .x_title = "configuration",
              .y_title = is_weak ? "scaled speedup over r0" : "speedup over r0",
              .caption = "Vertical lines span the repetitions."};
  ChartSeries ideal{"ideal", Mark::dashed_line, grey};
  ChartSeries measured{"measured", Mark::line, 0};
  for (const Row& row : configurations) {
    chart.labels.push_back(configuration_label(row));
    const double ratio = row.real("resources") / configurations.front().real("resources");
    const double speedup = row.real("speedup") * (is_weak ? ratio : 1);
    const double scale = row.real("repetitions") > 1 ? speedup * row.real("elapsed_s") : absent;
    ideal.values.push_back(ratio);
    measured.values.push_back(speedup);
    measured.low.push_back(scale / row.real("max_s"));
    measured.high.push_back(scale / row.real("min_s"));
  }
  if (std::ranges::all_of(measured.low, is_absent)) chart.caption.clear();
  chart.series = {ideal, measured};
  return chart;
}

Chart efficiency_chart(const std::vector<Row>& configurations) {
  Chart chart{.title = "Scaling efficiency",
              .x_title = "configuration",
              .y_title = "% of the ideal speedup",
              .series = {{"measured", Mark::bars, 0, reals_of(configurations, "efficiency_pct")}}};
  for (const Row& row : configurations) chart.labels.push_back(configuration_label(row));
  return chart;
}

Chart lost_time_chart(const Tables& tables, const std::vector<Row>& configurations) {
  constexpr std::array<std::pair<const char*, const char*>, 7> kinds{{{"loop", "loops"},
                                                                      {"function", "other code"},
                                                                      {"mpi", "MPI"},
                                                                      {"openmp", "OpenMP waiting"},
                                                                      {"serial", "serial code"},
                                                                      {"kernel", "kernel"},
                                                                      {"blocked", "blocked"}}};
  Chart chart{.title = "Lost time",
              .x_title = "configuration",
              .y_title = "% of the total time",
              .is_stacked = true,
              .caption = "Kinds that scale better than ideally are not drawn."};
  for (const Row& row : configurations) chart.labels.push_back(configuration_label(row));
  for (std::size_t colour = 0; const auto& [kind, label] : kinds) {
    ChartSeries series{label, Mark::bars, colour++};
    for (const Row& row : configurations) {
      double lost_pct = 0;
      for (const Row& part : where(tables.rows_of_run("lost_time", row.text("run")), "kind", kind))
        lost_pct += part.real("lost_pct");
      series.values.push_back(std::max(lost_pct, 0.0));
    }
    if (std::ranges::max(series.values) > 0) chart.series.push_back(std::move(series));
  }
  return chart;
}

Grid lost_parts_grid(const std::vector<Row>& parts, const Row& configuration) {
  Grid grid{.header = {{"Part"},
                       {"Source"},
                       heading("Time (s)", "Of the average working thread."),
                       heading("Ideal (s)", "If its time in r0 scaled ideally."),
                       heading("Lost (s)"),
                       heading("Lost (% of the time)")}};
  for (const Row& part : parts) {
    const std::string& kind = part.text("kind");
    Text name = kind == "loop" || kind == "function" ? code_name(part.text("part")) : Text{part.text("part")};
    Text lost = timed_cell(part, "lost_pct", "%");
    lost.bar_pct = std::max(lost.value, 0.0);
    const std::string& place = part.text(part.text("source").empty() ? "module" : "source");
    grid.rows.push_back({name,
                         {(kind == "loop" ? "loop, " : "") + place},
                         timed_cell(part, "time_s", "s"),
                         timed_cell(part, "ideal_s", "s"),
                         timed_cell(part, "lost_s", "s"),
                         lost});
  }
  grid.rows.push_back({{"Total", Style::strong},
                       {},
                       timed_cell(configuration, "elapsed_s", "s"),
                       timed_cell(configuration, "ideal_s", "s"),
                       timed_cell(configuration, "lost_s", "s"),
                       quantity(100 - configuration.real("efficiency_pct"), "%")});
  return grid;
}

/// The last configuration is open, and the others are folded.
void add_lost_parts(const Tables& tables, const std::vector<Row>& configurations,
                    std::vector<Block>& blocks) {
  bool is_first = true;
  for (const Row& row : std::views::reverse(configurations)) {
    const std::vector<Row> parts = tables.rows_of_run("lost_time", row.text("run"));
    if (parts.empty()) continue;
    const Text title{fmt::format("Where {} loses time", shortened(row.text("configuration"), 64)),
                     Style::strong};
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
  if (tables.rows("runs").size() < 2 || !tables.find("configurations")) return section;
  const std::vector<Row> configurations = evenly_spaced(tables.rows("configurations"), most_runs_in_tables);
  if (std::ranges::all_of(texts_of(configurations, "layout"), &std::string::empty)) return section;
  if (configurations.size() == 1) return {"scaling", "Repetitions", {configurations_grid(configurations)}};

  const std::string& kind = tables.rows("scalability").front().text("scaling");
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
