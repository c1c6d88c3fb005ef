#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/code/source_place.hpp"
#include "analysis/model/category.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

Chart category_chart(const Tables& tables, const std::vector<RunRow>& runs, double CategoryRow::* column,
                     Chart chart) {
  chart.x_title = "run";
  chart.is_stacked = true;
  for (const RunRow& run : runs) chart.labels.push_back(run_label(run));
  for (std::size_t category = 0; category < category_names.size(); ++category) {
    const std::vector<CategoryRow> rows = tables.rows_where(&CategoryRow::category, category_names[category]);
    const auto kind = static_cast<Category>(category);
    ChartSeries series{std::string(category_label(kind)), Mark::bars, category_colour(kind)};
    for (const RunRow& run : runs) {
      const std::vector<CategoryRow> found = where(rows, &CategoryRow::run, run.run);
      series.values.push_back(found.empty() ? absent : found.front().*column);
    }
    const bool is_visible =
        std::ranges::any_of(rows, [](const CategoryRow& row) { return row.coverage_pct >= 0.1; });
    if (is_visible && !std::ranges::all_of(series.values, is_absent)) chart.series.push_back(series);
  }
  return chart;
}

/// A row for each item and a column for each run, the item that is largest in any run first. `key_of` tells
/// the items apart, and `name_of` gives an item's first cell.
template <class Row>
Grid runs_grid(const Tables& tables, const std::vector<RunRow>& runs, std::string title, const char* item,
               double Row::* figure, std::string_view unit, const auto& key_of, const auto& name_of) {
  struct Item {
    Row latest;
    Reals by_run;
    double largest = 0;
  };
  std::map<decltype(key_of(Row())), Item> by_key;
  Grid grid{.title = std::move(title), .header = {{item}}, .is_sortable = true, .most_columns = 11};
  for (std::size_t index = 0; index < runs.size(); ++index) {
    grid.header.push_back(run_heading(runs[index]));
    for (Row& row : tables.rows<Row>(runs[index].run)) {
      if (!(row.*figure > 0)) continue;
      Item& each = by_key[key_of(row)];
      each.by_run.resize(runs.size(), absent);
      each.by_run[index] = row.*figure;
      each.largest = std::max(each.largest, row.*figure);
      each.latest = std::move(row);
    }
  }
  std::vector<const Item*> items;
  items.reserve(by_key.size());
  for (const auto& [key, each] : by_key) items.push_back(&each);
  std::ranges::stable_sort(items, std::greater{}, &Item::largest);
  for (const Item* each : items | std::views::take(std::min<std::size_t>(200, 1200 / runs.size()))) {
    Line& line = grid.rows.emplace_back(Line{name_of(each->latest)});
    for (const double value : each->by_run)
      line.emplace_back(quantity(value, unit)).bar_pct = 100 * value / items.front()->largest;
  }
  if (grid.rows.size() < items.size()) {
    grid.note = fmt::format("These are the largest {} of {}; 'headroom show STORE {}' lists all.",
                            grid.rows.size(), items.size(), Row::schema.name);
  }
  return grid;
}

}  // namespace

Section side_by_side_section(const Tables& tables, const Places& places) {
  const std::vector<RunRow>& runs = places.runs();
  if (runs.size() < 2) return {};
  const auto match_of = [](const auto& row) { return row.match; };
  const auto function_name = [&](const MatchedFunctionRow& row) {
    const std::string name = qualified_name(row.function, row.qualifier);
    return code_name(name, places.function(row.run, name, row.module));
  };
  const auto loop_cell = [&](const MatchedLoopRow& row) {
    return Text{.text = loop_name(row), .hint = row.function, .link = places.loop(row.match)};
  };
  // An imported profile may have shares and no seconds.
  const bool has_seconds =
      !std::ranges::all_of(tables.rows<CategoryRow>(), is_absent, &CategoryRow::time_s) ||
      tables.count<CategoryRow>() == 0;
  const std::string what = has_seconds ? ": own time, summed over threads (s)" : ": own time (%)";
  const std::string_view unit = has_seconds ? "s" : "%";
  const std::vector<RunRow> sampled = shown_runs<CategoryRow>(tables, most_runs_in_tables);
  return {
      "side-by-side",
      "The runs side by side",
      {runs_grid(tables, runs, "Functions" + what, "Function",
                 has_seconds ? &MatchedFunctionRow::self_s : &MatchedFunctionRow::self_pct, unit, match_of,
                 function_name),
       runs_grid(tables, runs, "Loops" + what, "Loop",
                 has_seconds ? &MatchedLoopRow::self_s : &MatchedLoopRow::coverage_pct, unit, match_of,
                 loop_cell),
       runs_grid(
           tables, runs, "MPI calls: time on the mean rank (s)", "Call", &MpiCallRow::mean_s, "s",
           [](const MpiCallRow& row) { return row.call; },
           [&](const MpiCallRow& row) { return code_name(row.call, places.function(row.run, row.call)); }),
       Charts{{category_chart(tables, sampled, &CategoryRow::time_s,
                              {.title = "Time by category", .y_title = "profiled time (s)"}),
               category_chart(tables, sampled, &CategoryRow::coverage_pct,
                              {.title = "Coverage by category", .y_title = "% of sampled time"})}}}};
}

}  // namespace headroom::report
