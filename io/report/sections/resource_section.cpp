#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "analysis/resources/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

/// With three digits at most, and a decimal unit.
Text bytes_cell(double bytes) {
  if (!(bytes > 0)) return number(absent, 0);
  constexpr std::array units{"B", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  double scaled = bytes;
  for (; scaled >= 999.5 && unit + 1 < units.size(); ++unit) scaled /= 1000;
  return {.text = fmt::format("{:.3g} {}", scaled, units[unit]), .is_number = true, .value = bytes};
}

Grid files_grid(const ShownRun& shown) {
  return shown.grid("By file", shown.rows<FileRow>(),
                    {{"File"},
                     heading("Time (s)", "In the calls; summed over threads and ranks."),
                     heading("Read"),
                     heading("Written"),
                     heading("Calls", "That opened, read, wrote, flushed or closed it."),
                     heading("Mean transfer", "The bytes of one read or write."),
                     heading("Ranks")},
                    [](const FileRow& row) -> Line {
                      return {{shortened(row.path, 70), Style::code, shortened(row.path, 1000)},
                              seconds_cell(row.time_s),
                              bytes_cell(as_real(row.read_bytes)),
                              bytes_cell(as_real(row.write_bytes)),
                              number(as_real(row.calls), 0),
                              bytes_cell(row.bytes_per_transfer()),
                              number(as_real(row.ranks), 0)};
                    });
}

Grid file_calls_grid(const ShownRun& shown) {
  return shown.with_room(30).grid("By call path", shown.rows<FileCallRow>(),
                                  {{"Call"},
                                   heading("Time (s)"),
                                   heading("Read"),
                                   heading("Written"),
                                   heading("Calls"),
                                   {"Source"},
                                   {"Callers"}},
                                  [&](const FileCallRow& row) -> Line {
                                    return {code_name(row.function),
                                            seconds_cell(row.time_s),
                                            bytes_cell(as_real(row.read_bytes)),
                                            bytes_cell(as_real(row.write_bytes)),
                                            number(as_real(row.calls), 0),
                                            shown.source(row.source),
                                            callers_cell(row.callers)};
                                  });
}

Chart memory_chart(const Tables& tables, const RunRow& run) {
  Chart chart{.title = "Resident memory", .x_title = "seconds since the start", .y_title = "MB"};
  ChartSeries largest{"largest rank", Mark::line, run_index(run.run)};
  ChartSeries mean{"mean rank", Mark::guide, grey};
  for (const MemoryRow& step : tables.rows<MemoryRow>(run.run)) {
    chart.positions.push_back(step.end_s);
    chart.labels.push_back(fmt::format("{:g}", step.end_s));
    if (chart.positions.size() % 16 == 0) chart.ticks.push_back(step.end_s);  // these are round numbers
    largest.values.push_back(step.largest_mb);
    mean.values.push_back(step.mean_mb);
  }
  if (chart.ticks.size() < 2) chart.ticks.clear();
  largest.is_in_legend = mean.values != largest.values;
  chart.series = {largest};
  if (largest.is_in_legend) chart.series.push_back(mean);
  return chart;
}

/// Of many ranks, each bar shows the largest of several.
Chart rank_memory_chart(const std::vector<RankResourceRow>& ranks, const RunRow& run) {
  constexpr std::size_t most_bars = 64;
  const std::size_t group = (ranks.size() + most_bars - 1) / most_bars;
  Chart chart{.title = "Peak memory by rank", .x_title = "rank", .y_title = "MB"};
  ChartSeries peaks{.name = "peak", .colour = run_index(run.run), .is_in_legend = false};
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    if (index % group == 0) {
      chart.labels.push_back(std::to_string(ranks[index].rank));
      peaks.values.push_back(absent);
    }
    peaks.values.back() = std::fmax(peaks.values.back(), ranks[index].peak_rss_mb);
  }
  if (group > 1) chart.caption = fmt::format("Each bar is the largest of {} ranks.", group);
  chart.series = {peaks};
  return chart;
}

}  // namespace

Section memory_section(const ShownRun& shown) {
  Charts charts{{memory_chart(shown.tables, shown.run)}};
  if (const auto ranks = shown.rows<RankResourceRow>(); ranks.size() > 1)
    charts.charts.push_back(rank_memory_chart(ranks, shown.run));
  return {"memory", "Memory", {std::move(charts)}};
}

Section files_section(const ShownRun& shown) {
  return {
      "files",
      "Files",
      {remark("These are the calls that reach the kernel, so a buffered stream counts when it is filled or "
              "flushed. Files that are mapped into memory are not counted."),
       files_grid(shown), file_calls_grid(shown)}};
}

}  // namespace headroom::report
