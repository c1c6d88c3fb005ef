#include "io/report/render/document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/report/render/escape.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {

namespace {

/// Small amounts keep two digits, down to a microsecond's size; what is below that is mostly rounding.
int decimals_for(double size) {
  if (size >= 1e-6 && size < 1e-3) return 1 - static_cast<int>(std::floor(std::log10(size)));
  return size >= 100 ? 1 : size >= 1 ? 2 : 3;
}

/// A row for each point of a chart that has no bars or lines.
Grid points_grid(const Chart& chart) {
  Grid grid{.header = {{"Point"}, heading(chart.x_title), heading(chart.y_title)}};
  for (const ChartSeries& series : chart.series) {
    for (std::size_t index = 0; series.mark == Mark::points && index < series.values.size(); ++index) {
      if (is_absent(series.values[index])) continue;
      grid.rows.push_back({{series.name},
                           {.text = chart.labels[index], .is_number = true},
                           {.text = readable_number(series.values[index]), .is_number = true}});
    }
  }
  return grid;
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
  if (unit != "x") return number(value, decimals_for(std::abs(value)), basis);
  Text text = number(value, 2, basis);
  if (std::isfinite(value)) text.text += "×";
  return text;
}

Text share(double pct) {
  Text text = number(pct, 1);
  text.bar_pct = pct;
  return text;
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
  const auto is_a_point = [](const ChartSeries& series) {
    return series.mark == Mark::points || series.mark == Mark::guide;
  };
  if (std::ranges::all_of(chart.series, is_a_point)) return points_grid(chart);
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

}  // namespace headroom::report
