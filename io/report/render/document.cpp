#include "io/report/render/document.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "io/report/render/escape.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

/// The share of the row that each of the first names has, or the least, mean and greatest amount.
Reals timeline_summary(Reals row, std::size_t name_count) {
  Reals shares;
  for (std::size_t name = 0; name < name_count; ++name) {
    shares.push_back(100 * static_cast<double>(std::ranges::count(row, static_cast<double>(name))) /
                     static_cast<double>(row.size()));
  }
  if (name_count > 0) return shares;
  std::erase_if(row, is_absent);
  if (row.empty()) return {absent, absent, absent};
  return {std::ranges::min(row), std::reduce(row.begin(), row.end()) / static_cast<double>(row.size()),
          std::ranges::max(row)};
}

}  // namespace

Text number(double value, int decimals, Basis basis) {
  if (!std::isfinite(value)) return {.text = "–", .style = Style::muted, .is_number = true};
  const Style style = basis == Basis::bound       ? Style::bound
                      : basis == Basis::predicted ? Style::predicted
                                                  : Style::plain;
  const char* sign = basis == Basis::bound ? "≤ " : basis == Basis::predicted ? "≈ " : "";
  return {.text = fmt::format("{}{:.{}f}", sign, value, decimals),
          .style = style,
          .is_number = true,
          .value = value};
}

Text quantity(double value, std::string_view unit, Basis basis) {
  if (unit.empty()) return number(value, value == std::floor(value) ? 0 : 2);
  if (unit == "%") return number(value, 1, basis);
  if (unit != "x") return number(value, std::abs(value) >= 100 ? 1 : std::abs(value) >= 1 ? 2 : 3, basis);
  Text text = number(value, 2, basis);
  if (std::isfinite(value)) text.text += "×";
  return text;
}

Text share(double pct) {
  Text text = number(pct, 1);
  text.bar_pct = pct;
  return text;
}

std::string brief_name(std::string name) {
  constexpr std::string_view noise = "(anonymous namespace)::";
  for (std::size_t at = 0; (at = name.find(noise, at)) != std::string::npos;) name.erase(at, noise.size());
  return name;
}

Text code_name(const std::string& name, const std::string& link) {
  constexpr std::size_t longest_shown = 52;
  std::string shown = brief_name(name);
  // Outer namespaces go first, as they say least.
  while (shown.size() > longest_shown && shown.find("::") < shown.find_first_of("<([ "))
    shown.erase(0, shown.find("::") + 2);
  shown = shortened(shown, longest_shown);
  return {shown, Style::code, shown == name ? "" : name, link};
}

Text heading(std::string text, std::string hint, bool is_number) {
  return {.text = std::move(text), .hint = std::move(hint), .is_number = is_number};
}

Paragraph remark(std::string text, std::string tip) {
  return {{{std::move(text), Style::muted}}, std::move(tip)};
}

Grid grid_of(const Chart& chart) {
  Grid grid{.header = {{chart.x_title}}};
  for (const ChartSeries& series : chart.series) grid.header.push_back(heading(series.name));
  for (std::size_t index = 0; index < chart.labels.size(); ++index) {
    Line& row = grid.rows.emplace_back(Line{{chart.labels[index]}});
    for (const ChartSeries& series : chart.series) {
      const double value = index < series.values.size() ? series.values[index] : absent;
      row.push_back({.text = readable_number(value), .is_number = true, .value = value});
    }
  }
  return grid;
}

Grid grid_of(const Picture& picture, const Pictures& block) {
  constexpr std::size_t most_rows = 32;
  constexpr std::size_t most_columns = 16;
  const bool is_timeline = picture.column_labels.empty();
  Texts columns = picture.column_labels;
  for (const std::string& name : block.names) columns.push_back(name + " (% of bins)");
  if (columns.empty()) columns = {"Minimum", "Mean", "Maximum"};
  const std::size_t width = std::min(columns.size(), most_columns);

  Grid grid{.header = {{block.unit}}};
  for (std::size_t column = 0; column < width; ++column) grid.header.push_back(heading(columns[column]));
  for (std::size_t row = 0; row < std::min(picture.row_labels.size(), most_rows); ++row) {
    Reals values;
    for (std::size_t line = row * picture.lines_per_row; line < (row + 1) * picture.lines_per_row; ++line)
      values.insert(values.end(), picture.rows[line].begin(), picture.rows[line].end());
    if (is_timeline) values = timeline_summary(values, block.names.empty() ? 0 : width);
    Line& line = grid.rows.emplace_back(Line{{picture.row_labels[row]}});
    for (std::size_t column = 0; column < width; ++column)
      line.push_back(
          {.text = is_absent(values[column]) ? "–" : brief_number(values[column]), .is_number = true});
  }
  if (grid.rows.size() < picture.row_labels.size() || width < columns.size()) {
    grid.rows.push_back({{fmt::format("{} of {} rows, {} of {} columns", grid.rows.size(),
                                      picture.row_labels.size(), width, columns.size())}});
  }
  return grid;
}

}  // namespace headroom::report
