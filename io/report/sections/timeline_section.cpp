#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <set>
#include <span>

#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

constexpr std::int64_t majority_pct = 50;

// Computing has cold colours, and MPI warm ones.
constexpr std::array<std::uint32_t, 7> colours_of_functions{0x0072b2, 0x009e73, 0x56b4e9, 0x7d5bbe,
                                                            0x8fbf6a, 0x3fd0c0, 0xb39ddb};
constexpr std::array<std::uint32_t, 6> colours_of_calls{0xd55e00, 0xb2182b, 0xcc79a7,
                                                        0xf4a582, 0x9c6556, 0xe7298a};

/// Gives each name an ink. Those with the most time get colours of their own and a place in the legend, and
/// the others share the colour of `rest`. Only stretches with `least_pct` count.
std::map<std::string, std::size_t> add_inks(const ShownRun& shown, const std::vector<ActivityRow>& stretches,
                                            std::string ActivityRow::* name_of,
                                            std::int64_t ActivityRow::* pct_of, std::int64_t least_pct,
                                            std::span<const std::uint32_t> colours, const Ink& rest,
                                            MixedPicture& picture) {
  std::map<std::string, double> weights{{"", 0}};
  for (const ActivityRow& row : stretches)
    weights[row.*name_of] +=
        row.*pct_of < least_pct ? 0 : or_zero(as_real(row.*pct_of) * (row.end_s - row.begin_s));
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

/// Equal steps on which all stretches begin. The first step may begin before the run, and the last end after
/// it.
struct Steps {
  Steps(const std::vector<ActivityRow>& stretches, double end_s, std::size_t tracks) {
    constexpr double fewest_steps = 256;
    constexpr double most_cells = 300'000;
    std::set<std::int64_t> edges_ns;
    for (const ActivityRow& row : stretches) {
      if (row.begin_s > 0 && row.begin_s < 1e9) edges_ns.insert(std::llround(1e9 * row.begin_s));
    }
    std::int64_t step_ns = 0;
    for (const std::int64_t edge_ns : edges_ns) step_ns = std::gcd(step_ns, edge_ns - *edges_ns.begin());
    step_s = step_ns > 0 ? 1e-9 * as_real(step_ns) : end_s;
    const double finest_s = end_s / std::max(fewest_steps, most_cells / as_real(tracks));
    step_s = std::max(step_s / std::max(std::floor(fewest_steps * step_s / end_s), 1.0), finest_s);
    if (!edges_ns.empty()) {
      const double edge_s = 1e-9 * as_real(*edges_ns.begin());
      begin_s = std::min(edge_s - std::ceil(edge_s / step_s - 1e-6) * step_s, 0.0);
    }
    count = static_cast<std::size_t>(std::max(std::round((end_s - begin_s) / step_s), 1.0));
  }

  std::size_t at(double time_s) const {
    return static_cast<std::size_t>(
        std::fmin(std::fmax(std::round((time_s - begin_s) / step_s), 0), as_real(count)));
  }

  double begin_s = 0;
  double step_s;
  std::size_t count;
};

MixedPicture activity_picture(const ShownRun& shown, const std::vector<ActivityRow>& stretches,
                              double end_s) {
  MixedPicture picture;
  Raster& raster = picture.raster;
  auto functions = add_inks(shown, stretches, &ActivityRow::function, &ActivityRow::work_pct, majority_pct,
                            colours_of_functions, {"computing", rgb(0x4d7285)}, picture);
  auto calls = add_inks(shown, stretches, &ActivityRow::call, &ActivityRow::mpi_pct, 0, colours_of_calls,
                        {"MPI", rgb(0xff7f6b)}, picture);
  const auto add_ink = [&](const Ink& ink, std::int64_t ActivityRow::* pct_of) {
    if (std::ranges::any_of(stretches, [&](const ActivityRow& row) { return row.*pct_of > 0; }))
      picture.legend.push_back(ink);
    raster.inks.push_back(ink);
    return raster.inks.size() - 1;
  };
  const std::size_t spin = add_ink({"spinning, or overhead", rgb(0xe6b800)}, &ActivityRow::spin_pct);
  const std::size_t wait = add_ink({"waiting or idle", rgb(0xaab4bf)}, &ActivityRow::wait_pct);

  std::map<std::string_view, std::size_t> tracks;
  for (const ActivityRow& row : stretches) {
    if (tracks.try_emplace(row.track, tracks.size()).second) raster.row_labels.push_back(row.track);
  }
  const Steps steps(stretches, end_s, tracks.size());
  raster.begin_s = steps.begin_s;
  raster.end_s = steps.begin_s + steps.step_s * as_real(steps.count);
  raster.cells.resize(tracks.size() * steps.count);
  std::map<Raster::Mix, std::uint32_t> known_mixes;
  for (const ActivityRow& row : stretches) {
    Raster::Mix mix{.function = row.function.empty() ? 0 : functions[row.function]};
    // Where a stretch is mostly something else, its function need not be the one that computes.
    const std::size_t work = functions[row.work_pct >= majority_pct ? row.function : ""];
    mix.parts = {
        {work, row.work_pct}, {calls[row.call], row.mpi_pct}, {spin, row.spin_pct}, {wait, row.wait_pct}};
    std::erase_if(mix.parts, [](const auto& part) { return part.second <= 0; });
    const auto [known, is_new] = known_mixes.try_emplace(mix, raster.mixes.size());
    if (is_new) raster.mixes.push_back(std::move(mix));
    const std::size_t first_cell = tracks[row.track] * steps.count;
    for (std::size_t step = row.begin_s > 0 ? steps.at(row.begin_s) : 0; step < steps.at(row.end_s); ++step)
      raster.cells[first_cell + step] = known->second;
  }
  raster.caption =
      "The time is cut into short steps. In each, a row has its colours in the proportions of its time, and "
      "computing has the colour of the function with the most time.";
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
  std::vector<ActivityRow> stretches = shown.rows<ActivityRow>();
  // A trace without functions knows only who calls MPI, which says nothing of the computing around the call.
  if (shown.tables.count<FunctionRow>(shown.run.run) == 0) {
    for (ActivityRow& row : stretches) row.function = row.mpi_pct > majority_pct ? row.function : "";
  }
  double end_s = 0;
  for (const ActivityRow& row : stretches) end_s = std::fmax(end_s, row.end_s);
  if (!std::isnormal(end_s)) return {};
  return {"timeline",
          "What each thread did",
          {activity_picture(shown, stretches, end_s), Charts{{usage_over_time(shown.tables, shown.run)}}}};
}

}  // namespace headroom::report
