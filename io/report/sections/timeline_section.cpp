#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>

#include "io/report/sections/class_histogram.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

// Computing has cold colours, and MPI warm ones.
constexpr std::array<std::uint32_t, 7> colours_of_functions{0x0072b2, 0x009e73, 0x56b4e9, 0x7d5bbe,
                                                            0x8fbf6a, 0x3fd0c0, 0xb39ddb};
constexpr std::array<std::uint32_t, 6> colours_of_calls{0xd55e00, 0xb2182b, 0xcc79a7,
                                                        0xf4a582, 0x9c6556, 0xe7298a};

/// Gives each name an ink. Those with the most time get colours of their own and a place in the legend, and
/// the others share the colour of `rest`.
std::map<std::string, std::size_t> add_inks(const ShownRun& shown, const std::vector<ActivityRow>& stretches,
                                            std::string ActivityRow::* name_of,
                                            std::int64_t ActivityRow::* pct_of,
                                            std::span<const std::uint32_t> colours, const Ink& rest,
                                            MixedPicture& picture) {
  std::map<std::string, double> weights{{"", 0}};
  for (const ActivityRow& row : stretches)
    weights[row.*name_of] += or_zero(as_real(row.*pct_of) * (row.end_s - row.begin_s));
  Texts names;
  for (const auto& [name, weight] : weights) names.push_back(name);
  std::ranges::stable_sort(names, std::greater{}, [&](const std::string& name) { return weights[name]; });

  std::map<std::string, std::size_t> inks;
  std::size_t coloured = 0;
  bool has_rest = false;
  for (const std::string& name : names) {
    inks[name] = picture.raster.inks.size();
    Ink& ink = picture.raster.inks.emplace_back(rest);
    if (!name.empty()) ink = {code_name(name).text, rest.colour, shown.places.function(shown.run.run, name)};
    if (!(weights[name] > 0)) continue;
    if (name.empty() || coloured == colours.size()) {
      has_rest = true;
      continue;
    }
    ink.colour = rgb(colours[coloured++]);
    picture.legend.push_back(ink);
  }
  if (has_rest) picture.legend.push_back({(coloured > 0 ? "other " : "") + rest.name, rest.colour});
  return inks;
}

/// The stretches lie on equal bins, and so the shortest is at least one bin. The last may be cut short.
std::size_t bins_of(const std::vector<ActivityRow>& stretches, double end_s, std::size_t tracks) {
  constexpr double most_cells = 300'000;
  std::set<double> edges_s;
  for (const ActivityRow& row : stretches) edges_s.insert(or_zero(row.begin_s));
  double shortest_s = end_s / 256;
  for (double before_s = -end_s; const double edge_s : edges_s)
    shortest_s = std::min(shortest_s, edge_s - std::exchange(before_s, edge_s));
  return static_cast<std::size_t>(
      std::clamp(std::ceil(end_s / shortest_s - 1e-6), 1.0, std::max(256.0, most_cells / as_real(tracks))));
}

MixedPicture activity_picture(const ShownRun& shown, const std::vector<ActivityRow>& stretches,
                              double end_s) {
  MixedPicture picture{.raster = {.end_s = end_s}};
  Raster& raster = picture.raster;
  auto functions = add_inks(shown, stretches, &ActivityRow::function, &ActivityRow::work_pct,
                            colours_of_functions, {"computing", rgb(0x4d7285)}, picture);
  auto calls = add_inks(shown, stretches, &ActivityRow::call, &ActivityRow::mpi_pct, colours_of_calls,
                        {"MPI", rgb(0xff7f6b)}, picture);
  const auto add_ink = [&](const Ink& ink, std::int64_t ActivityRow::* pct_of) {
    if (std::ranges::any_of(stretches, [&](const ActivityRow& row) { return row.*pct_of > 0; }))
      picture.legend.push_back(ink);
    raster.inks.push_back(ink);
    return raster.inks.size() - 1;
  };
  const std::size_t spin = add_ink({"spinning, or overhead", rgb(0xe6b800)}, &ActivityRow::spin_pct);
  const std::size_t wait = add_ink({"waiting, or in the kernel", rgb(0xaab4bf)}, &ActivityRow::wait_pct);

  std::map<std::string_view, std::size_t> tracks;
  for (const ActivityRow& row : stretches) {
    if (tracks.try_emplace(row.track, tracks.size()).second) raster.row_labels.push_back(row.track);
  }
  const std::size_t bins = bins_of(stretches, end_s, tracks.size());
  raster.cells.resize(tracks.size() * bins);
  std::map<Raster::Mix, std::uint32_t> known_mixes;
  for (const ActivityRow& row : stretches) {
    Raster::Mix mix{.function = row.function.empty() ? 0 : functions[row.function]};
    // Where a stretch is mostly something else, its function need not be the one that computes.
    const std::size_t work = functions[row.work_pct >= 50 ? row.function : ""];
    mix.parts = {
        {work, row.work_pct}, {calls[row.call], row.mpi_pct}, {spin, row.spin_pct}, {wait, row.wait_pct}};
    std::erase_if(mix.parts, [](const auto& part) { return part.second <= 0; });
    const auto [known, is_new] = known_mixes.try_emplace(mix, raster.mixes.size());
    if (is_new) raster.mixes.push_back(std::move(mix));
    const auto cell_at = [&](double time_s) {
      const double bin = std::fmin(std::fmax(std::round(time_s / end_s * as_real(bins)), 0), as_real(bins));
      return tracks[row.track] * bins + static_cast<std::size_t>(bin);
    };
    for (std::size_t cell = cell_at(row.begin_s), end = cell_at(row.end_s); cell < end; ++cell)
      raster.cells[cell] = known->second;
  }
  raster.caption = fmt::format(
      "The finest step is {}. In each step a row has its colours in the proportions of its time, and "
      "computing "
      "has the colour of the function with the most time.",
      duration_text(end_s / as_real(bins)));
  return picture;
}

Chart usage_over_time(const Tables& tables, const RunRow& run) {
  const std::vector<TimelineUsageRow> bins = tables.rows<TimelineUsageRow>(run.run);
  const std::size_t bins_a_bar = bins.size() / 64 + 1;
  Chart chart{.title = "CPU usage over time", .x_title = "time (s)", .y_title = "CPUs doing effective work"};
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

Section timeline_section(const ShownRun& shown) {
  const std::vector<ActivityRow> stretches = shown.rows<ActivityRow>();
  double end_s = 0;
  for (const ActivityRow& row : stretches) end_s = std::fmax(end_s, row.end_s);
  if (!std::isnormal(end_s)) return {};
  return {"timeline",
          "What each thread did",
          {activity_picture(shown, stretches, end_s), Charts{{usage_over_time(shown.tables, shown.run)}}}};
}

}  // namespace headroom::report
