#include "io/report/sections/trend_document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/regression/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

struct TrendRows {
  std::vector<GateVerdictRow> verdicts;
  double largest_step_pct = 0;

  const GateVerdictRow& last() const { return verdicts.back(); }
};

/// A rise from nothing has no percentage, and is the largest of all.
double step_pct(const LevelChangeRow& change) {
  return is_absent(change.change_pct) ? INFINITY : std::abs(change.change_pct);
}

/// Standing regressions first, and then by their largest step.
std::vector<TrendRows> trends_by_interest(const Tables& tables) {
  std::map<std::string, TrendRows> by_name;
  for (const GateVerdictRow& row : tables.rows<GateVerdictRow>()) by_name[row.series].verdicts.push_back(row);
  for (const LevelChangeRow& change : tables.rows<LevelChangeRow>()) {
    double& largest = by_name[change.series].largest_step_pct;
    largest = std::max(largest, step_pct(change));
  }
  std::vector<TrendRows> trends;
  trends.reserve(by_name.size());
  for (auto& [name, trend] : by_name) trends.push_back(std::move(trend));
  std::ranges::stable_sort(trends, std::greater{}, [](const TrendRows& trend) {
    return std::pair(trend.last().verdict == "regression", trend.largest_step_pct);
  });
  return trends;
}

std::string row_label(const auto& row) {
  return row.night.empty() ? fmt::format("row {}", row.index) : row.night;
}

Text value_cell(double value) { return {.text = readable_number(value), .is_number = true, .value = value}; }

Section level_changes_section(const Tables& tables) {
  constexpr std::size_t most_rows = 200;
  std::vector<LevelChangeRow> changes = tables.rows<LevelChangeRow>();
  Section section{"changes", "Level changes"};
  if (changes.empty())
    return {section.id, section.title, {remark("No series has kept a new level for long enough to count.")}};
  if (changes.size() > most_rows) {
    section.blocks.emplace_back(remark(fmt::format("The {} largest of {}.", most_rows, changes.size())));
    std::ranges::stable_sort(changes, std::greater{}, step_pct);
    changes.erase(changes.begin() + most_rows, changes.end());
  }
  Grid grid{.header = {{"Series"},
                       {"Last before"},
                       {"From"},
                       {"Got"},
                       heading("Change (%)", "A rise is positive."),
                       heading("Before"),
                       heading("After")},
            .is_sortable = true};
  const bool has_causes =
      std::ranges::any_of(changes, [](const LevelChangeRow& row) { return !row.cause.empty(); });
  if (has_causes) grid.header.push_back({"Cause"});
  for (const LevelChangeRow& change : changes) {
    Line& line = grid.rows.emplace_back(Line{
        code_name(change.series),
        {change.previous_night.empty() ? fmt::format("row {}", change.index - 1) : change.previous_night},
        {row_label(change)},
        {change.change},
        quantity(change.change_pct, "%"),
        value_cell(change.before),
        value_cell(change.after)});
    if (has_causes) line.push_back({change.cause});
  }
  section.blocks.emplace_back(std::move(grid));
  return section;
}

Chart trend_chart(const TrendRows& trend) {
  constexpr std::size_t most_points = 200;
  const std::size_t count = std::min(trend.verdicts.size(), most_points);
  const std::vector<GateVerdictRow> rows(trend.verdicts.end() - static_cast<std::ptrdiff_t>(count),
                                         trend.verdicts.end());
  const GateVerdictRow& last = trend.last();
  Chart chart{.title = shortened(trend.last().series, 120),
              .x_title = last.night.empty() ? "row" : "night",
              .y_title = last.quantity.empty() ? "value" : shortened(last.quantity, 40),
              .caption = fmt::format("Latest verdict: {}.", trend.last().verdict)};
  if (!last.note.empty()) chart.caption += ' ' + last.note;
  if (count < trend.verdicts.size())
    chart.caption += fmt::format(" The last {} of {}.", count, trend.verdicts.size());
  for (const GateVerdictRow& row : rows) {
    const std::string label = row_label(row);
    chart.labels.push_back(
        label.substr(label.starts_with(chart.x_title + ' ') ? chart.x_title.size() + 1 : 0));
  }
  chart.series = {{"level", Mark::dashed_line, grey, reals_of(rows, &GateVerdictRow::level)},
                  {"measured", Mark::line, 0, reals_of(rows, &GateVerdictRow::value)}};
  for (const auto& [verdict, colour] : {std::pair("suspect", 1U), std::pair("regression", 11U)}) {
    ChartSeries marks{verdict, Mark::points, colour};
    for (const GateVerdictRow& row : rows)
      marks.values.push_back(row.verdict == verdict ? row.value : absent);
    if (!std::ranges::all_of(marks.values, is_absent)) chart.series.push_back(std::move(marks));
  }
  return chart;
}

}  // namespace

Document trend_document(const Tables& tables) {
  constexpr std::size_t most_charts = 40;
  const std::vector<TrendRows> trends = trends_by_interest(tables);
  Section drawn{"trends", "Trends"};
  if (trends.size() > most_charts)
    drawn.blocks.emplace_back(remark(fmt::format("The {} series that changed most.", most_charts)));
  Charts charts;
  for (std::size_t index = 0; index < std::min(trends.size(), most_charts); ++index)
    charts.charts.push_back(trend_chart(trends[index]));
  drawn.blocks.emplace_back(std::move(charts));
  return {"Performance history",
          fmt::format("{} series · level changes: {}", trends.size(), tables.at<LevelChangeRow>().size()),
          {level_changes_section(tables), drawn}};
}

}  // namespace headroom::report
