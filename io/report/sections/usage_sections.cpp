#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/model/cpu_use.hpp"
#include "analysis/model/options.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

Chart usage_histogram(const Tables& tables, const RunRow& run) {
  const std::vector<CpuUsageRow> rows = tables.rows<CpuUsageRow>(run.run);
  const double cpus = rows.front().cpus;
  const double highest = std::fmax(cpus, as_real(rows.back().level));
  const double levels_a_bar = std::ceil((highest + 1) / 49);
  Chart chart{.title = run_label(run),
              .x_title = "CPUs doing effective work at once",
              .y_title = "elapsed time (s)",
              .is_stacked = true};
  chart.caption = is_absent(cpus) ? "The job's allocation is unknown."
                                  : fmt::format("Judged against {} CPU{}.", cpus, cpus == 1 ? "" : "s");
  for (std::size_t bar = 0; static_cast<double>(bar) * levels_a_bar <= highest; ++bar)
    chart.labels.push_back(readable_number(static_cast<double>(bar) * levels_a_bar));

  constexpr std::array<std::pair<const char*, std::size_t>, 6> looks{
      {{"Idle", grey}, {"Poor", 3}, {"Ok", 1}, {"Ideal", 2}, {"Over", 7}, {"elapsed time", 0}}};
  for (std::size_t index = 0; index < looks.size(); ++index) {
    ChartSeries series{looks[index].first, Mark::bars, looks[index].second, Reals(chart.labels.size())};
    const std::vector<CpuUsageRow> of_class =
        where(rows, &CpuUsageRow::class_, index < usage_class_names.size() ? usage_class_names[index] : "");
    for (const CpuUsageRow& row : of_class)
      series.values.at(static_cast<std::size_t>(as_real(row.level) / levels_a_bar)) += row.elapsed_s;
    if (!of_class.empty()) chart.series.push_back(std::move(series));
  }
  return chart;
}

Grid use_grid(const Tables& tables) {
  constexpr std::array<std::string_view, cpu_use_names.size()> labels{
      "Effective",
      "Spin: at barriers, from imbalance or serial code",
      "Spin: for locks",
      "Spin: MPI busy wait",
      "Spin: other",
      "Overhead: creating threads and regions",
      "Overhead: scheduling",
      "Overhead: reductions",
      "Overhead: atomics",
      "Overhead: MPI",
      "Overhead: other"};
  const std::vector<RunRow> runs = shown_runs<CpuUseRow>(tables, most_runs_in_tables);
  Grid grid{.header = {{"CPU time (s, all threads)"}}};
  for (const RunRow& run : runs) grid.header.push_back(heading(run_label(run)));
  for (std::size_t use = 0; use < labels.size(); ++use) {
    const std::vector<CpuUseRow> rows = tables.rows_where(&CpuUseRow::use, cpu_use_names[use]);
    Line line{{std::string(labels[use])}};
    for (const RunRow& run : runs) {
      const std::vector<CpuUseRow> found = where(rows, &CpuUseRow::run, run.run);
      line.push_back(quantity(found.empty() ? absent : found.front().cpu_s, "s"));
      line.back().bar_pct = 100 * line.back().value / metric_value(tables, run.run, "cpu_s");
    }
    if (std::ranges::any_of(line, [](const Text& cell) { return cell.value > 0; }))
      grid.rows.push_back(std::move(line));
  }
  return grid;
}

constexpr std::size_t timeline_columns = 256;
constexpr std::array state_columns{&ActivityRow::work_pct, &ActivityRow::mpi_pct, &ActivityRow::spin_pct,
                                   &ActivityRow::wait_pct};

/// Paints a stretch of a track. Its lines are filled from the bottom in the proportions of the states; the
/// fewer they are, the more the limits are dithered, so that the colours' areas still come out right. The
/// `calls` have colours of their own, after those of the states.
void paint(const ActivityRow& stretch, std::size_t track, const Texts& calls, Picture& picture) {
  std::array<double, state_columns.size()> colours{0, 1, 2, 3};
  if (const auto call = std::ranges::find(calls, stretch.call); call != calls.end())
    colours[1] = as_real(std::ssize(colours) + (call - calls.begin()));
  const auto column_at = [&](double time_s) {
    return static_cast<std::size_t>(
        std::clamp(std::round(time_s / picture.end_s * timeline_columns), 0.0, 1.0 * timeline_columns));
  };
  std::array<double, state_columns.size()> limits{};
  for (std::size_t state = 0; state < limits.size(); ++state)
    limits[state] =
        (state > 0 ? limits[state - 1] : 0) + std::fmax(as_real(stretch.*state_columns[state]), 0) / 100;
  const std::size_t lines = picture.lines_per_row;
  for (std::size_t column = column_at(stretch.begin_s); column < column_at(stretch.end_s); ++column) {
    // Multiples of these two irrationals fill the unit interval evenly.
    const double phase =
        lines >= 20
            ? 0.5
            : std::fmod(0.7548777 * static_cast<double>(column) + 0.5698403 * static_cast<double>(track), 1);
    for (std::size_t line = 0; line < lines; ++line) {
      const auto* const state =
          std::ranges::upper_bound(limits, (static_cast<double>(line) + phase) / static_cast<double>(lines));
      if (state != limits.end())
        picture.rows[(track + 1) * lines - 1 - line][column] =
            colours[static_cast<std::size_t>(state - limits.begin())];
    }
  }
}

/// The MPI functions that fill most of the timelines.
Texts longest_calls(const Tables& tables, const std::vector<RunRow>& runs, std::size_t most) {
  std::map<std::string, double> seconds;
  for (const RunRow& run : runs) {
    for (const ActivityRow& stretch : tables.rows<ActivityRow>(run.run)) {
      if (!stretch.call.empty() && stretch.mpi_pct > 0)
        seconds[stretch.call] += as_real(stretch.mpi_pct) * (stretch.end_s - stretch.begin_s);
    }
  }
  Texts calls;
  for (const auto& [call, time] : seconds) calls.push_back(call);
  std::ranges::stable_sort(calls, std::greater{}, [&](const std::string& call) { return seconds[call]; });
  calls.resize(std::min(calls.size(), most));
  return calls;
}

Picture timeline_picture(const Tables& tables, const RunRow& run, const Texts& calls) {
  const std::vector<ActivityRow> stretches = tables.rows<ActivityRow>(run.run);
  Picture picture{.title = run_label(run)};
  std::map<std::string_view, std::size_t> track_of_label;
  for (const ActivityRow& stretch : stretches) {
    if (track_of_label.try_emplace(stretch.track, picture.row_labels.size()).second)
      picture.row_labels.push_back(stretch.track);
    picture.end_s = std::fmax(picture.end_s, stretch.end_s);
  }
  picture.lines_per_row = std::clamp<std::size_t>(320 / picture.row_labels.size(), 1, 20);
  picture.rows.assign(picture.row_labels.size() * picture.lines_per_row, Reals(timeline_columns, absent));
  if (!(picture.end_s > 0)) return picture;
  for (const ActivityRow& stretch : stretches) paint(stretch, track_of_label[stretch.track], calls, picture);
  return picture;
}

Chart usage_over_time(const Tables& tables, const RunRow& run) {
  const std::vector<TimelineUsageRow> bins = tables.rows<TimelineUsageRow>(run.run);
  const std::size_t bins_a_bar = bins.size() / 64 + 1;
  Chart chart{.title = "CPU usage of " + run_label(run),
              .x_title = "time (s)",
              .y_title = "CPUs doing effective work"};
  ChartSeries& series = chart.series.emplace_back(ChartSeries{.name = "CPUs", .is_in_legend = false});
  for (std::size_t first = 0; first < bins.size(); first += bins_a_bar) {
    const std::size_t end = std::min(first + bins_a_bar, bins.size());
    double cpu_s = 0;
    for (std::size_t bin = first; bin < end; ++bin)
      cpu_s += bins[bin].effective_cpus * (bins[bin].end_s - bins[bin].begin_s);
    chart.labels.push_back(fmt::format("{:.3g}", bins[first].begin_s));
    series.values.push_back(cpu_s / (bins[end - 1].end_s - bins[first].begin_s));
  }
  return chart;
}

}  // namespace

Section usage_section(const Tables& tables) {
  Section section{"usage", "CPU usage"};
  if (Grid uses = use_grid(tables); !uses.rows.empty()) section.blocks.emplace_back(std::move(uses));
  Charts histograms;
  for (const RunRow& run : shown_runs<CpuUsageRow>(tables, most_runs_in_charts))
    histograms.charts.push_back(usage_histogram(tables, run));
  if (!histograms.charts.empty()) section.blocks.emplace_back(std::move(histograms));
  return section;
}

Section timeline_section(const Tables& tables) {
  Section section{"timeline", "Timeline"};
  Pictures block{.names = {"running", "in MPI", "spinning, or overhead", "waiting, or in the kernel"},
                 .colours = {0x0072b2, 0xd55e00, 0xe69f00, 0xc3ccd6}};
  constexpr std::array<std::uint32_t, 7> colours_of_calls{0xb2182b, 0xcc79a7, 0x6a3d9a, 0xf4a582,
                                                          0x7f3b08, 0x009e73, 0xe7298a};
  const std::vector<RunRow> runs = shown_runs<ActivityRow>(tables, most_runs_in_charts);
  const Texts calls = longest_calls(tables, runs, colours_of_calls.size());
  if (!calls.empty()) block.names[1] = "in other MPI calls";
  for (std::size_t call = 0; call < calls.size(); ++call) {
    block.names.push_back("in " + calls[call]);
    block.colours.push_back(colours_of_calls[call]);
  }
  for (const RunRow& run : runs) block.pictures.push_back(timeline_picture(tables, run, calls));
  if (block.pictures.empty()) return section;
  section.blocks = {remark("At each time, the colours of a row are in the proportions of its states."),
                    block};
  Charts usage;
  for (const RunRow& run : shown_runs<TimelineUsageRow>(tables, most_runs_in_charts))
    usage.charts.push_back(usage_over_time(tables, run));
  if (!usage.charts.empty()) section.blocks.emplace_back(std::move(usage));
  return section;
}

}  // namespace headroom::report
