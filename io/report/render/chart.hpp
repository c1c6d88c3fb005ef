#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom::report {

/// A guide is a line without marks on its values.
enum class Mark { bars, line, dashed_line, points, guide };

struct ChartSeries {
  std::string name;
  Mark mark = Mark::bars;
  std::size_t colour = 0;  ///< in the palette
  Reals values;            ///< one for each position on the x axis; absent ones leave a gap
  Reals low;               ///< with `high`, a range around each value; may be empty
  Reals high;
  bool is_in_legend = true;
};

/// The colour of references, such as an ideal.
inline constexpr std::size_t grey = SIZE_MAX;

struct Chart {
  std::string title;
  std::string x_title;
  std::string y_title;
  Texts labels;     ///< of the positions on the x axis
  Reals positions;  ///< where they lie on a numeric axis; if empty, they are evenly spaced
  std::vector<ChartSeries> series;
  bool is_stacked = false;      ///< bars stand on each other, not side by side
  bool is_logarithmic = false;  ///< the y axis, and a numeric x axis
  std::string caption;
  Reals ticks;  ///< the positions whose labels are written on the axis; if empty, all that fit
  /// If there are any, each position is the strip of one of these runs, and as long as that position in
  /// seconds. The series are percentages, and lie side by side on it.
  Texts runs_of_strips;
};

struct ForecastPoint {
  double measured = absent, predicted = absent, low = absent, high = absent;
};

/// Gives a chart with its titles a measured line and a predicted one with ranges, on logarithmic axes.
/// `points` are by their position.
Chart forecast_chart(Chart chart, std::string predicted_name, const std::map<double, ForecastPoint>& points);

/// Inline SVG, or HTML for strips, in which every mark shows its number on hover.
std::string chart_html(const Chart& chart);

/// As CSS.
std::string_view colour_of(const ChartSeries& series);

}  // namespace headroom::report
