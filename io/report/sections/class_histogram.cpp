#include "io/report/sections/class_histogram.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/model/durations.hpp"

namespace headroom::report {

Chart class_histogram(Chart chart, const std::vector<ClassifiedBar>& bars) {
  constexpr std::size_t blue = 0, amber = 1, green = 2, red = 3;
  constexpr std::pair<std::string_view, std::size_t> colours[] = {
      {"idle", grey}, {"poor", red},  {"ok", amber},   {"ideal", green},
      {"over", blue}, {"fast", blue}, {"good", green}, {"slow", red}};
  chart.is_stacked = true;
  for (const ClassifiedBar& bar : bars) chart.labels.push_back(bar.label);
  for (const auto& [name, colour] : colours) {
    if (std::ranges::find(bars, name, &ClassifiedBar::class_name) == bars.end()) continue;
    ChartSeries& series = chart.series.emplace_back(ChartSeries{.name = std::string(name), .colour = colour});
    for (const ClassifiedBar& bar : bars)
      series.values.push_back(bar.class_name == name ? bar.height : absent);
  }
  return chart;
}

std::vector<ClassifiedBar> duration_bars(const std::vector<DurationBin>& bins, std::string (*label)(double)) {
  std::map<unsigned, DurationBin> by_bin;
  for (const DurationBin& bin : bins) {
    const double within_ns = std::fmin(std::fmax(0.99e9 * bin.upper_edge_s, 0), 1e18);
    by_bin.emplace(duration_bin(static_cast<std::uint64_t>(within_ns)), bin);
  }
  std::vector<ClassifiedBar> bars;
  if (by_bin.empty()) return bars;
  for (unsigned bin = by_bin.begin()->first; bin <= by_bin.rbegin()->first; ++bin) {
    ClassifiedBar& bar = bars.emplace_back(label(static_cast<double>(duration_edges_ns[bin]) / 1e9));
    if (const auto found = by_bin.find(bin); found != by_bin.end())
      bar = {bar.label, found->second.height, found->second.class_name};
  }
  return bars;
}

std::string duration_text(double seconds) {
  if (is_absent(seconds)) return "–";
  if (seconds >= 999.5) return fmt::format("{:.0f} s", seconds);
  if (seconds >= 0.9995) return fmt::format("{:.3g} s", seconds);
  if (seconds >= 0.9995e-3) return fmt::format("{:.3g} ms", 1e3 * seconds);
  return fmt::format("{:.3g} µs", 1e6 * seconds);
}

}  // namespace headroom::report
