#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "analysis/estimates/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_roofline_loops = 8;

/// The hottest ones that do arithmetic on data that was seen.
std::vector<LoopEstimateRow> roofline_loops(const Tables& tables, const std::string& run) {
  std::vector<LoopEstimateRow> loops = tables.rows<LoopEstimateRow>(run);
  std::erase_if(loops, [](const LoopEstimateRow& loop) {
    return !std::isnormal(loop.flops_per_byte) || !std::isnormal(loop.gflops) || loop.affected_pct < 1;
  });
  if (loops.size() > most_roofline_loops) loops.erase(loops.begin() + most_roofline_loops, loops.end());
  return loops;
}

std::string point_name(const Tables& tables, const LoopEstimateRow& estimate) {
  const LoopRow loop = where(tables.rows_where(estimate.run, &LoopRow::start, estimate.start),
                             &LoopRow::module, estimate.module)
                           .at(0);
  return fmt::format("{} ({}{})", loop.source.empty() ? loop.function : loop.source, loop.bound,
                     is_absent(estimate.measured_ns) ? "; modelled" : "");
}

/// The powers of two around the loops, the loops themselves, and the corners of the roofs.
void lay_out_intensities(const Reals& of_loops, const Reals& corners, Chart& chart) {
  std::set<double> positions(of_loops.begin(), of_loops.end());
  positions.insert(corners.begin(), corners.end());
  const double last = 2 * *positions.rbegin();
  for (int power = static_cast<int>(std::floor(std::log2(*positions.begin()))) - 1;
       std::exp2(power - 1) < last; ++power)
    chart.ticks.push_back(std::exp2(power));
  positions.insert(chart.ticks.begin(), chart.ticks.end());
  chart.positions.assign(positions.begin(), positions.end());
  for (const double position : positions) chart.labels.push_back(readable_number(position));
}

Chart roofline_chart(const Tables& tables, const RunRow& run) {
  const std::vector<LoopEstimateRow> loops = roofline_loops(tables, run.run);
  const Roofline roofline(tables.rows<RoofRow>(run.run));
  if (loops.empty() || !(roofline.peak_gflops > 0)) return {};

  Chart chart{.x_title = "Flop / byte", .y_title = "GFlop/s of one thread", .is_logarithmic = true};

  lay_out_intensities(reals_of(loops, &LoopEstimateRow::flops_per_byte), roofline.corners(), chart);
  Texts bandwidths;
  for (const RoofRow& roof : roofline.bandwidths) {
    bandwidths.push_back(fmt::format("{} {:.0f} GB/s", roof.roof, roof.gigabytes_per_s));
    ChartSeries& series = chart.series.emplace_back(
        ChartSeries{.name = bandwidths.back(), .mark = Mark::guide, .colour = grey, .is_in_legend = false});
    for (const double intensity : chart.positions)
      series.values.push_back(roofline.gflops_at(roof, intensity));
  }
  for (std::size_t colour = 0; const LoopEstimateRow& loop : loops) {
    ChartSeries& series = chart.series.emplace_back(point_name(tables, loop), Mark::points, colour++);
    for (const double intensity : chart.positions)
      series.values.push_back(intensity == loop.flops_per_byte ? loop.gflops : absent);
  }
  chart.caption = fmt::format("Roofs from the left: {}; on top, {:.0f} GFlop/s.", fmt::join(bandwidths, ", "),
                              roofline.peak_gflops);
  return chart;
}

}  // namespace

Section roofline_section(const ShownRun& shown) {
  return {"roofline",
          "Roofline",
          {remark(fmt::format(
               "Up to {} of the hottest loops stand under the roofs that were measured on the node after the "
               "run, with as "
               "many threads as the program used. A loop's rate comes from its progress between samples, or "
               "from the model where it says so.",
               most_roofline_loops)),
           Charts{{roofline_chart(shown.tables, shown.run)}}}};
}

}  // namespace headroom::report
