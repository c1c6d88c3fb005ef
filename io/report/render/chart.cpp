#include "io/report/render/chart.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <utility>

#include "io/report/render/document.hpp"
#include "io/report/render/escape.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

constexpr double chart_width = 520;
constexpr double chart_height = 250;
constexpr double plot_left = 56;
constexpr double plot_right = chart_width - 14;
constexpr double plot_top = 10;
constexpr double plot_bottom = chart_height - 44;

/// Maps values to pixels, with round ticks.
class ValueAxis {
 public:
  ValueAxis(double lowest, double highest, bool is_logarithmic, bool is_whole)
      : is_logarithmic_(is_logarithmic) {
    if (is_logarithmic) {
      const double first = std::floor(std::log2(lowest));
      const double step = std::max(std::ceil((std::log2(highest) - first) / 6), 1.0);
      while (ticks_.size() < 2 || ticks_.back() < highest)
        ticks_.push_back(std::exp2(first + step * static_cast<double>(ticks_.size())));
      return;
    }
    const double rough = (highest > lowest ? highest - lowest : 1) / 5;
    const double decade = std::pow(10, std::floor(std::log10(rough)));
    const double factor = rough <= decade ? 1 : rough <= 2 * decade ? 2 : rough <= 5 * decade ? 5 : 10;
    const double step = std::max(
        factor * decade, is_whole ? 1.0 : std::pow(10, std::floor(std::log10(std::abs(highest))) - 2));
    const double first = std::floor(lowest / step + 1e-9);
    while (ticks_.size() < 2 || ticks_.back() < highest - 1e-9 * step)
      ticks_.push_back((first + static_cast<double>(ticks_.size())) * step);
  }

  const Reals& ticks() const { return ticks_; }
  double pixel(double value) const {
    const double share =
        (scaled(value) - scaled(ticks_.front())) / (scaled(ticks_.back()) - scaled(ticks_.front()));
    return plot_bottom - std::clamp(share, 0.0, 1.0) * (plot_bottom - plot_top);
  }

 private:
  double scaled(double value) const {
    return is_logarithmic_ ? std::log2(std::max(value, ticks_.front())) : value;
  }

  bool is_logarithmic_;
  Reals ticks_;
};

ValueAxis value_axis(const Chart& chart) {
  double lowest = absent;
  double highest = absent;
  bool is_whole = true;
  const auto cover = [&](double value) {
    if (!std::isfinite(value) || (chart.is_logarithmic && value <= 0)) return;
    lowest = std::fmin(lowest, value);
    highest = std::fmax(highest, value);
    is_whole = is_whole && value == std::floor(value);
  };
  Reals stack(chart.labels.size());
  for (const ChartSeries& series : chart.series) {
    for (const Reals* values : {&series.values, &series.low, &series.high})
      std::ranges::for_each(*values, cover);
    if (series.mark != Mark::bars) continue;
    cover(0);
    for (std::size_t index = 0; chart.is_stacked && index < series.values.size(); ++index)
      cover(stack[index] += is_absent(series.values[index]) ? 0 : series.values[index]);
  }
  return {is_absent(lowest) ? 1 : lowest, is_absent(highest) ? 1 : highest, chart.is_logarithmic, is_whole};
}

class ChartDrawing {
 public:
  explicit ChartDrawing(const Chart& chart)
      : chart_(chart), axis_(value_axis(chart)), stack_(chart.labels.size()) {}

  std::string draw() && {
    put(R"(<svg viewBox="0 0 {} {}" role="img" aria-label="{}">)", chart_width, chart_height,
        html_text(chart_.title));
    draw_axes();
    for (const ChartSeries& series : chart_.series) {
      put(R"(<g color="{}">)", colour_of(series));
      series.mark == Mark::bars ? draw_bars(series) : draw_line(series);
      put("</g>");
    }
    return std::move(svg_) + "</svg>";
  }

 private:
  template <class... Args>
  void put(fmt::format_string<Args...> format, Args&&... args) {
    svg_ += fmt::format(format, std::forward<Args>(args)...);
  }

  double slot_width() const {
    return (plot_right - plot_left) / static_cast<double>(std::max<std::size_t>(chart_.labels.size(), 1));
  }

  double x_at(std::size_t index) const {
    if (chart_.positions.size() < 2) return plot_left + slot_width() * (static_cast<double>(index) + 0.5);
    const auto scaled = [&](double value) { return chart_.is_logarithmic ? std::log2(value) : value; };
    const double first = scaled(chart_.positions.front());
    const double length = scaled(chart_.positions.back()) - first;
    constexpr double margin = 14;
    const double share = length > 0 ? (scaled(chart_.positions[index]) - first) / length : 0.5;
    return plot_left + margin + share * (plot_right - plot_left - 2 * margin);
  }

  std::string tooltip(const ChartSeries& series, std::size_t index) const {
    const bool has_range = !series.low.empty() && !is_absent(series.low[index]);
    const std::string range = has_range ? fmt::format(" ({} to {})", readable_number(series.low[index]),
                                                      readable_number(series.high[index]))
                                        : "";
    return fmt::format("<title>{}, {}: {}{}</title>", html_text(series.name), html_text(chart_.labels[index]),
                       readable_number(series.values[index]), range);
  }

  void draw_axes() {
    for (const double tick : axis_.ticks()) {
      put(R"(<path class="rule" d="M{} {:.1f}H{}"/><text x="{}" y="{:.1f}" text-anchor="end">{}</text>)",
          plot_left, axis_.pixel(tick), plot_right, plot_left - 6, axis_.pixel(tick) + 4,
          readable_number(tick));
    }
    constexpr double letter_width = 6;
    double free_from = 0;
    for (std::size_t index = 0; index < chart_.labels.size(); ++index) {
      const std::string label = shortened(chart_.labels[index], 22);
      const double half_width = letter_width * static_cast<double>(label.size()) / 2;
      const bool is_tick =
          chart_.ticks.empty() || std::ranges::count(chart_.ticks, chart_.positions[index]) > 0;
      if (!is_tick || x_at(index) - half_width < free_from) continue;
      put(R"(<text x="{:.1f}" y="{}" text-anchor="middle">{}</text>)", x_at(index), plot_bottom + 16,
          html_text(label));
      free_from = x_at(index) + half_width + (chart_.labels.size() > 12 ? 18 : 4);
    }
    put(R"(<text x="{}" y="{}" text-anchor="middle">{}</text>)", (plot_left + plot_right) / 2,
        chart_height - 8, html_text(chart_.x_title));
    put(R"svg(<text transform="translate(12 {}) rotate(-90)" text-anchor="middle">{}</text>)svg",
        (plot_top + plot_bottom) / 2, html_text(chart_.y_title));
  }

  void draw_bars(const ChartSeries& series) {
    const auto side_by_side =
        chart_.is_stacked
            ? 1.0
            : static_cast<double>(std::ranges::count(chart_.series, Mark::bars, &ChartSeries::mark));
    const double width = std::min(0.8 * slot_width() / side_by_side, 56.0);
    const double shift = width * ((chart_.is_stacked ? 0 : bars_drawn_++) - side_by_side / 2);
    for (std::size_t index = 0; index < series.values.size(); ++index) {
      const double value = series.values[index];
      if (!std::isfinite(value) || value == 0) continue;
      const double base = chart_.is_stacked ? std::exchange(stack_[index], stack_[index] + value) : 0;
      const auto [top, bottom] = std::minmax({axis_.pixel(base), axis_.pixel(base + value)});
      put(R"(<rect x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}">{}</rect>)", x_at(index) + shift, top,
          width, bottom - top, tooltip(series, index));
    }
  }

  void draw_line(const ChartSeries& series) {
    std::string path;
    for (std::size_t index = 0; index < series.values.size(); ++index) {
      if (!std::isfinite(series.values[index])) continue;
      const double x = x_at(index);
      const double y = axis_.pixel(series.values[index]);
      path += fmt::format("{}{:.1f} {:.1f}", index > 0 && std::isfinite(series.values[index - 1]) ? 'L' : 'M',
                          x, y);
      if (!series.low.empty() && !is_absent(series.low[index])) {
        put(R"(<path class="range" d="M{:.1f} {:.1f}V{:.1f}"/>)", x, axis_.pixel(series.low[index]),
            axis_.pixel(series.high[index]));
      }
      if (series.mark == Mark::guide) continue;
      put(R"(<circle cx="{:.1f}" cy="{:.1f}" r="{}">{}</circle>)", x, y,
          series.mark == Mark::points ? 3.5 : 2.5, tooltip(series, index));
    }
    if (series.mark != Mark::points)
      put(R"(<path class="{}" d="{}"/>)", series.mark == Mark::dashed_line ? "line dashed" : "line", path);
  }

  const Chart& chart_;
  ValueAxis axis_;
  Reals stack_;
  double bars_drawn_ = 0;
  std::string svg_;
};

/// The lengths of the strips are to one scale. A part shows its name and share where they fit.
std::string strips_html(const Chart& chart) {
  const double longest_s = std::reduce(chart.positions.begin(), chart.positions.end(), 0.0,
                                       [](double one, double other) { return std::fmax(one, other); });
  std::string html = fmt::format(R"(<div class="strips" style="--count:{}">)", chart.labels.size());
  for (std::size_t index = 0; index < chart.labels.size(); ++index) {
    const double total_s = chart.positions.at(index);
    html += fmt::format(R"(<a href="#{0}/" data-run="{0}">{1}</a><div><div style="width:{2:.1f}%">)",
                        html_text(chart.runs_of_strips[index]), html_text(chart.labels[index]),
                        total_s > 0 ? 100 * total_s / longest_s : 100);
    for (const ChartSeries& series : chart.series) {
      if (!(series.values[index] > 0)) continue;
      html += fmt::format(
          R"(<i style="width:{0:.2f}%;--colour:{1}" title="{2} {0:.1f}%"><b>{0:.0f}%</b><b>{2}</b></i>)",
          series.values[index], colour_of(series), html_text(series.name));
    }
    html += fmt::format("</div></div><span>{}</span>",
                        is_absent(total_s) ? "" : quantity(total_s, "s").text + " s");
  }
  return html + "</div>";
}

}  // namespace

Chart forecast_chart(Chart chart, std::string predicted_name, const std::map<double, ForecastPoint>& points) {
  ChartSeries measured{"measured", Mark::line, 0};
  ChartSeries predicted{std::move(predicted_name), Mark::dashed_line, 4};
  for (const auto& [position, point] : points) {
    chart.labels.push_back(readable_number(position));
    chart.positions.push_back(position);
    measured.values.push_back(point.measured);
    predicted.values.push_back(point.predicted);
    predicted.low.push_back(point.low);
    predicted.high.push_back(point.high);
  }
  chart.series = {measured, predicted};
  chart.is_logarithmic = true;
  return chart;
}

std::string chart_html(const Chart& chart) {
  return chart.runs_of_strips.empty() ? ChartDrawing(chart).draw() : strips_html(chart);
}

std::string_view colour_of(const ChartSeries& series) {
  // The first seven are Okabe and Ito's, which stay apart for colour-blind readers. All show on a
  // light and on a dark page.
  constexpr std::array<std::string_view, 12> palette{"#0072b2", "#e69f00", "#009e73", "#d55e00",
                                                     "#cc79a7", "#56b4e9", "#c9bd1f", "#7d5bbe",
                                                     "#9c6556", "#4d7285", "#8fbf6a", "#bd2a41"};
  return series.colour == grey ? "#98a2ad" : palette[series.colour % palette.size()];
}

}  // namespace headroom::report
