#include <fmt/core.h>

#include <algorithm>

#include "analysis/energy/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

Paragraph winner(const Tables& tables, const EnergyRankingRow& best) {
  struct Measure {
    std::string_view name, title, unit;
    double scale;
  };
  constexpr Measure measures[]{{"fastest", "Fastest", "s", 1},
                               {"most_frugal", "Most frugal", "kJ", 1e-3},
                               {"lowest_edp", "Lowest energy-delay product", "MJ·s", 1e-6},
                               {"most_gflops_per_w", "Most work for its energy", "GFlops/W", 1}};
  const auto* const measure = std::ranges::find(measures, best.measure, &Measure::name);
  if (measure == std::end(measures)) return {};
  return {{{fmt::format("{}: {}", measure->title, run_label(tables.first<RunRow>(best.run).value())),
            Style::strong},
           {fmt::format(", with {} {}", quantity(best.value * measure->scale, measure->unit).text,
                        measure->unit)},
           {fmt::format("; the next is {:.1f}% behind.", best.lead_pct), Style::muted}}};
}

struct EnergyFigure {
  const char* title;
  const char* hint;
  std::variant<double EnergyRow::*, std::int64_t EnergyRow::*> column;
  double scale = 1;
  int decimals = -1;  ///< by its size

  /// The table has 0 for what a step lacks: GPUs, or counted operations.
  double of(const EnergyRow& step) const {
    const double value = std::visit([&](auto member) { return static_cast<double>(step.*member); }, column);
    return value > 0 ? value * scale : absent;
  }
};

constexpr EnergyFigure energy_figure{"Energy (kJ)", "Energy to solution: the sum over nodes of power × time.",
                                     &EnergyRow::energy_j, 1e-3};
constexpr EnergyFigure edp_figure{"EDP (MJ·s)", "Energy × time.", &EnergyRow::edp_js, 1e-6};
constexpr EnergyFigure efficiency_figure{"GFlops/W", "Operations of CPUs and GPUs, divided by the energy.",
                                         &EnergyRow::gflops_per_w, 1, 3};
constexpr EnergyFigure energy_figures[]{
    {"Nodes", "", &EnergyRow::nodes, 1, 0},
    {"GPUs", "Those that drew power, on all nodes.", &EnergyRow::gpus, 1, 0},
    {"Time (s)", "Of the longest node, as EAR measured it.", &EnergyRow::time_s},
    energy_figure,
    edp_figure,
    efficiency_figure,
    {"W a node", "Mean power, with CPUs, memory and GPUs.", &EnergyRow::node_w, 1, 0},
    {"GHz", "Mean frequency of the CPUs.", &EnergyRow::cpu_ghz},
    {"CPI", "Cycles per instruction.", &EnergyRow::cpi, 1, 2},
    {"GB/s", "Memory traffic of a node.", &EnergyRow::memory_gb_s},
    {"MPI (%)", "Share of the ranks' time.", &EnergyRow::mpi_pct, 1, 1},
};

/// A figure that no step has gets no column.
Grid steps_grid(const std::vector<EnergyRow>& steps, bool names_runs) {
  Grid grid{.header = {{names_runs ? "Run" : "Role"}, {"Job and step"}, {"Name"}, {"Policy"}}};
  for (const EnergyRow& step : steps) {
    const std::string number = step.role == "batch" ? "batch" : std::to_string(step.step);
    grid.rows.push_back({{names_runs ? step.run : step.role, Style::strong},
                         {fmt::format("{}.{}", step.job, number)},
                         {shortened(step.name, 24), Style::plain, step.name},
                         {shortened(step.policy, 24)}});
  }
  for (const EnergyFigure& figure : energy_figures) {
    if (std::ranges::all_of(steps, [&](const EnergyRow& step) { return is_absent(figure.of(step)); }))
      continue;
    grid.header.push_back(heading(figure.title, figure.hint));
    for (std::size_t row = 0; row < steps.size(); ++row) {
      const double value = figure.of(steps[row]);
      grid.rows[row].push_back(figure.decimals < 0 ? quantity(value, figure.title)
                                                   : number(value, figure.decimals));
    }
  }
  return grid;
}

void add_run_bars(const std::vector<EnergyRow>& steps, const EnergyFigure& figure, std::string title,
                  Charts& charts) {
  Reals values;
  for (const EnergyRow& step : steps) values.push_back(figure.of(step));
  if (std::ranges::all_of(values, is_absent)) return;
  charts.charts.push_back({.title = std::move(title),
                           .x_title = "run",
                           .y_title = figure.title,
                           .labels = texts_of(steps, &EnergyRow::run),
                           .series = {{.name = figure.title, .values = values, .is_in_legend = false}}});
}

/// An axis of round times that covers `last_s`.
Chart time_chart(std::string title, double last_s) {
  constexpr double most_points = 70;
  constexpr std::array round_steps_s{1, 2, 5, 10, 20, 30, 60, 120, 300, 600, 1800};
  const auto* const round = std::ranges::lower_bound(round_steps_s, last_s / most_points, std::less{});
  const double step_s = round != round_steps_s.end() ? *round : 3600 * std::ceil(last_s / most_points / 3600);
  Chart chart{.title = std::move(title), .x_title = "seconds since the start", .y_title = "W a node"};
  for (double point = 1; (point - 1) * step_s < last_s; ++point) {
    chart.positions.push_back(point * step_s);
    chart.labels.push_back(fmt::format("{:.0f}", point * step_s));
  }
  return chart;
}

/// Each point is the mean since the point before.
void add_power_line(Chart& chart, const std::vector<PowerRow>& slots, double PowerRow::* column,
                    std::string name, std::size_t colour) {
  ChartSeries series{std::move(name), Mark::line, colour};
  for (double from_s = 0; const double to_s : chart.positions) {
    double joules = 0, covered_s = 0;
    for (const PowerRow& slot : slots) {
      const double overlap_s = std::min(to_s, slot.end_s) - std::max(from_s, slot.begin_s);
      if (overlap_s <= 0 || is_absent(slot.*column)) continue;
      joules += overlap_s * slot.*column;
      covered_s += overlap_s;
    }
    series.values.push_back(covered_s > 0 ? joules / covered_s : absent);
    from_s = to_s;
  }
  if (!std::ranges::all_of(series.values, is_absent)) chart.series.push_back(std::move(series));
}

Charts power_charts(const Tables& tables) {
  Charts charts;
  const std::vector<RunRow> runs = shown_runs<PowerRow>(tables, most_runs_in_charts);
  double longest_s = 0;
  for (const RunRow& run : runs) {
    const std::vector<PowerRow> slots = tables.rows<PowerRow>(run.run);
    longest_s = std::max(longest_s, slots.back().end_s);
    Chart& chart =
        charts.charts.emplace_back(time_chart("Power over time: " + run_label(run), slots.back().end_s));
    add_power_line(chart, slots, &PowerRow::node_w, "whole node", 0);
    add_power_line(chart, slots, &PowerRow::package_w, "CPUs", 1);
    add_power_line(chart, slots, &PowerRow::dram_w, "memory", 2);
    add_power_line(chart, slots, &PowerRow::gpu_w, "GPUs", 3);
  }
  if (runs.size() < 2) return charts;
  Chart all = time_chart("Power over time", longest_s);
  for (const RunRow& run : runs)
    add_power_line(all, tables.rows<PowerRow>(run.run), &PowerRow::node_w, run_label(run),
                   run_index(run.run));
  charts.charts.insert(charts.charts.begin(), std::move(all));
  return charts;
}

}  // namespace

Section energy_section(const Tables& tables) {
  constexpr std::size_t most_steps = 100;
  Section section{"energy", "Energy"};
  std::vector<EnergyRow> side_steps = tables.rows<EnergyRow>();
  if (side_steps.empty()) return section;
  const std::vector<EnergyRow> steps = where(side_steps, &EnergyRow::role, "run");
  std::erase_if(side_steps, [](const EnergyRow& step) { return step.role == "run"; });

  for (const EnergyRankingRow& best : tables.rows<EnergyRankingRow>())
    section.blocks.emplace_back(winner(tables, best));
  if (!steps.empty()) section.blocks.emplace_back(steps_grid(evenly_spaced(steps, most_steps), true));
  if (steps.size() > 1) {
    const std::vector<EnergyRow> shown = evenly_spaced(steps, most_runs_in_tables);
    Charts bars;
    add_run_bars(shown, energy_figure, "Energy to solution", bars);
    add_run_bars(shown, edp_figure, "Energy-delay product", bars);
    add_run_bars(shown, efficiency_figure, "Work for the energy", bars);
    section.blocks.emplace_back(std::move(bars));
  }
  if (Charts power = power_charts(tables); !power.charts.empty()) {
    section.blocks.emplace_back(std::move(power));
  } else if (!steps.empty()) {
    section.blocks.emplace_back(remark("Power over time needs a loops file (eacct -r -c) with time stamps."));
  }
  if (side_steps.empty()) return section;
  section.blocks.emplace_back(
      Fold{"side-steps",
           {{fmt::format("Other steps in the files ({})", side_steps.size())}},
           {remark("They are no part of any figure above. A batch step covers the other steps of its job."),
            steps_grid(evenly_spaced(side_steps, most_steps), false)}});
  return section;
}

}  // namespace headroom::report
