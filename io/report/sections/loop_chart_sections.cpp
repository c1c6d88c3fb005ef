#include <algorithm>

#include "analysis/loops/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

Chart curve_chart(const Tables& tables, const char* what_if, const char* title) {
  const bool counts_regions = std::string_view(what_if) == "omp_balanced";
  Chart chart{.title = title,
              .x_title = counts_regions ? "regions balanced, the most rewarding first"
                                        : "loops rewritten, the most rewarding first",
              .y_title = counts_regions ? "upper bound on the speedup" : "speedup, with data in L1"};
  for (const RunRow& run : shown_runs<SpeedupCurveRow>(tables, most_runs_in_charts)) {
    const std::vector<SpeedupCurveRow> rows = tables.rows_where(run.run, &SpeedupCurveRow::what_if, what_if);
    if (rows.empty()) continue;
    const bool is_doubted = counts_regions && !run.doubt.empty();
    chart.series.push_back({run_label(run) + (is_doubted ? " (in doubt)" : ""), Mark::line,
                            chart.series.size(), reals_of(rows, &SpeedupCurveRow::speedup)});
    while (chart.labels.size() < std::max<std::size_t>(rows.size(), 2))
      chart.labels.push_back(std::to_string(chart.labels.size()));
  }
  // Further loops gain nothing, so a curve stays level.
  for (ChartSeries& series : chart.series) series.values.resize(chart.labels.size(), series.values.back());
  return chart;
}

enum class Histogram { coverage, count, running_total };

Chart histogram_chart(const Tables& tables, const char* profile, Histogram kind, const char* title,
                      const char* x_title) {
  Chart chart{.title = title,
              .x_title = x_title,
              .y_title = kind == Histogram::count ? "loops" : "% of sampled time"};
  if (kind == Histogram::coverage) chart.caption = "Lines are running totals.";
  for (std::size_t drawn = 0; const RunRow& run : shown_runs<LoopProfileRow>(tables, most_runs_in_charts)) {
    const std::size_t colour = drawn++;
    const std::vector<LoopProfileRow> rows = tables.rows_where(run.run, &LoopProfileRow::profile, profile);
    chart.labels = texts_of(rows, &LoopProfileRow::bucket);
    if (kind != Histogram::running_total)
      chart.series.push_back({run_label(run), Mark::bars, colour,
                              kind == Histogram::count ? reals_of(rows, &LoopProfileRow::loops)
                                                       : reals_of(rows, &LoopProfileRow::coverage_pct)});
    if (kind == Histogram::count) continue;
    const bool stands_alone = kind == Histogram::running_total;
    chart.series.push_back({.name = run_label(run) + (stands_alone ? "" : ", running total"),
                            .mark = Mark::line,
                            .colour = colour,
                            .values = reals_of(rows, &LoopProfileRow::cumulative_pct),
                            .is_in_legend = stands_alone});
  }
  return chart;
}

}  // namespace

Section speedup_curves_section(const Tables& tables) {
  Section section{"speedups", "Cumulated speedups"};
  Charts row{{curve_chart(tables, "full_vector", "If fully vectorised"),
              curve_chart(tables, "fp_vector", "If FP vectorised"),
              curve_chart(tables, "no_scalar_int", "If no scalar integer"),
              curve_chart(tables, "fp_only", "If only FP arithmetic"),
              curve_chart(tables, "omp_balanced", "If OpenMP perfectly balanced")}};
  std::erase_if(row.charts, [](const Chart& chart) { return chart.series.empty(); });
  if (row.charts.empty()) return section;
  section.blocks = {remark("The bounds for loops assume that all data is in the L1 cache and that every loop "
                           "can be rewritten. A "
                           "loop that waits for memory, or has a true dependence, gains less."),
                    row};
  return section;
}

Section loop_profiles_section(const Tables& tables) {
  Section section{"loop-profiles", "Loop profiles"};
  if (tables.count<LoopProfileRow>() == 0) return section;
  using enum Histogram;
  const char* by_coverage = "coverage of a loop";
  section.blocks = {Charts{{
      histogram_chart(tables, "innermost", coverage, "Innermost and single loops: coverage", by_coverage),
      histogram_chart(tables, "innermost", count, "Innermost and single loops: count", by_coverage),
      histogram_chart(tables, "inbetween", coverage, "In-between loops: coverage", by_coverage),
      histogram_chart(tables, "outermost", coverage, "Outermost loops: coverage", by_coverage),
      histogram_chart(tables, "paths", coverage, "Path count: coverage", "paths through an innermost loop"),
      histogram_chart(tables, "paths", count, "Path count: count", "paths through an innermost loop"),
      histogram_chart(tables, "all", running_total, "Cumulated coverage with all loops", by_coverage),
  }}};
  if (std::ranges::all_of(reals_of(tables.rows<LoopRow>(), &LoopRow::trips), is_absent)) return section;
  section.blocks.emplace_back(Charts{
      {histogram_chart(tables, "trips", coverage, "Low iteration count: coverage",
                       "trips of an innermost loop"),
       histogram_chart(tables, "trips", count, "Low iteration count: count", "trips of an innermost loop")}});
  return section;
}

}  // namespace headroom::report
