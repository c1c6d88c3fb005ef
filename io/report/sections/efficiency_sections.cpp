#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

struct Factor {
  int depth;
  MetricName metric;
};

// Each is the product of those one step deeper below it.
constexpr Factor factor_tree[] = {
    {0, "global_efficiency_pct"},        {1, "parallel_efficiency_pct"},     {2, "load_balance_pct"},
    {2, "communication_efficiency_pct"}, {3, "serialisation_pct"},           {3, "transfer_pct"},
    {1, "computation_scalability_pct"},  {2, "instruction_scalability_pct"}, {2, "ipc_scalability_pct"},
    {2, "frequency_scalability_pct"}};
constexpr Factor hybrid_tree[] = {{1, "mpi_parallel_efficiency_pct"},
                                  {2, "mpi_load_balance_pct"},
                                  {2, "mpi_communication_efficiency_pct"},
                                  {3, "mpi_serialisation_pct"},
                                  {3, "transfer_pct"},
                                  {1, "omp_parallel_efficiency_pct"},
                                  {2, "omp_load_balance_pct"},
                                  {2, "omp_communication_efficiency_pct"}};

Reals metric_of_runs(const Tables& tables, const std::vector<RunRow>& runs, MetricName metric) {
  Reals values(runs.size());
  std::ranges::transform(runs, values.begin(),
                         [&](const RunRow& run) { return metric_value(tables, run.run, metric); });
  return values;
}

void add_factor_rows(const Tables& tables, const std::vector<RunRow>& runs, std::span<const Factor> factors,
                     Grid& grid) {
  for (const auto& [depth, name] : factors) {
    const MetricDefinition& metric = *name;
    const Reals values = metric_of_runs(tables, runs, name);
    const bool is_trivial = metric.compares_runs && tables.at<RunRow>().size() == 1;
    if (is_trivial || std::ranges::all_of(values, is_absent)) continue;
    std::string indent;
    for (int step = 0; step < depth; ++step) indent += "\u2003";
    Line& line = grid.rows.emplace_back(
        Line{{indent + std::string(metric.label), depth <= 1 ? Style::strong : Style::plain,
              fmt::format("{} [{}]", metric.definition, metric.name)}});
    for (std::size_t run = 0; run < runs.size(); ++run)
      line.emplace_back(share(values[run])).is_doubted = !runs[run].doubt.empty();
  }
}

Chart losses_chart(const Tables& tables, const std::vector<RunRow>& runs) {
  Chart chart{.title = "Time in which threads do not compute",
              .x_title = "run",
              .y_title = "% of the run",
              .is_stacked = true};
  for (const char* name : {"load imbalance", "serialisation", "transfer", "communication"})
    chart.series.push_back({name, Mark::bars, chart.series.size() + 1});
  for (const RunRow& run : runs) {
    const TimeLosses lost = time_losses(tables, run.run);
    const Reals shares{lost.imbalance_pct, lost.serialisation_pct, lost.transfer_pct, lost.communication_pct};
    chart.labels.push_back(run_label(run));
    for (std::size_t part = 0; part < shares.size(); ++part)
      chart.series[part].values.push_back(shares[part]);
  }
  std::erase_if(chart.series,
                [](const ChartSeries& part) { return std::ranges::all_of(part.values, is_absent); });
  return chart;
}

}  // namespace

Section efficiency_section(const Tables& tables) {
  Section section{"efficiency", "Efficiency factors"};
  std::vector<RunRow> runs = shown_runs<RunRow>(tables, most_runs_in_tables);
  std::erase_if(runs, [&](const RunRow& run) {
    return tables.count<TraceThreadRow>(run.run) == 0 &&
           is_absent(metric_value(tables, run.run, "parallel_efficiency_pct"));
  });
  if (runs.empty()) return section;
  Grid grid{.header = {{"Factor (%)"}}, .most_columns = 8};
  for (const RunRow& run : runs) grid.header.push_back(heading(run_label(run)));
  add_factor_rows(tables, runs, factor_tree, grid);
  if (!std::ranges::all_of(metric_of_runs(tables, runs, "mpi_parallel_efficiency_pct"), is_absent)) {
    grid.rows.push_back({{"Parallel efficiency, split between MPI and OpenMP"}});
    add_factor_rows(tables, runs, hybrid_tree, grid);
  }
  section.blocks = {
      remark("The POP model: each factor is the product of those indented below it, and 100 loses "
             "nothing.",
             "Hover over a factor for its definition."),
      grid, Charts{{losses_chart(tables, runs)}}};
  return section;
}

}  // namespace headroom::report
