#include <fmt/core.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "analysis/model/cpu_use.hpp"
#include "analysis/model/options.hpp"
#include "io/report/sections/sections.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

Chart thread_chart(const Tables& tables, const RunRow& run) {
  constexpr std::size_t most_threads = 64;
  std::vector<ThreadRow> working = tables.rows<ThreadRow>(run.run);
  std::erase_if(working,
                [](const ThreadRow& row) { return as_real(row.is_working) == 0 || is_absent(row.cpu_s); });
  const std::vector<ThreadRow> threads = evenly_spaced(working, most_threads);
  Chart chart{.title = "The life of each working thread",
              .x_title = "rank / thread id",
              .y_title = "seconds",
              .is_stacked = true};
  if (threads.size() < working.size())
    chart.caption = fmt::format("{} of {} threads, evenly spaced.", threads.size(), working.size());
  Reals openmp_s;
  Reals kernel_s;
  for (const ThreadRow& thread : threads) {
    chart.labels.push_back(fmt::format("{} / {}", thread.rank, thread.tid));
    openmp_s.push_back(thread.threading_runtime_s());
    kernel_s.push_back(thread.unsampled_system_s());
  }
  chart.series = {{"work", Mark::bars, 0, reals_of(threads, &ThreadRow::work_s)},
                  {"MPI", Mark::bars, 3, reals_of(threads, &ThreadRow::mpi_s)},
                  {"OpenMP and pthread", Mark::bars, 1, openmp_s},
                  {"kernel", Mark::bars, 9, kernel_s},
                  {"preempted", Mark::bars, 4, reals_of(threads, &ThreadRow::preempted_s)},
                  {"blocked", Mark::bars, grey, reals_of(threads, &ThreadRow::wait_s)}};
  std::erase_if(chart.series,
                [](const ChartSeries& series) { return std::ranges::all_of(series.values, is_absent); });
  return chart;
}

Chart usage_histogram(const Tables& tables, const RunRow& run) {
  const std::vector<CpuUsageRow> rows = tables.rows<CpuUsageRow>(run.run);
  if (rows.empty()) return {};
  const double cpus = rows.front().cpus;
  const double highest = std::fmax(cpus, as_real(rows.back().level));
  const double levels_a_bar = std::ceil((highest + 1) / 49);
  Chart chart{.title = "CPU usage",
              .x_title = "CPUs doing effective work at once",
              .y_title = "elapsed time (s)",
              .is_stacked = true};
  chart.caption = is_absent(cpus) ? "The job's allocation is unknown."
                                  : fmt::format("Judged against {} CPU{}.", cpus, cpus == 1 ? "" : "s");
  for (std::size_t bar = 0; static_cast<double>(bar) * levels_a_bar <= highest; ++bar)
    chart.labels.push_back(readable_number(static_cast<double>(bar) * levels_a_bar));

  constexpr std::array<std::pair<const char*, std::size_t>, 6> looks{
      {{"Idle", grey}, {"Poor", 3}, {"Ok", 1}, {"Ideal", 2}, {"Over", 7}, {"elapsed time", 0}}};
  for (std::size_t index = 0; index < looks.size(); ++index) {
    ChartSeries series{looks[index].first, Mark::bars, looks[index].second, Reals(chart.labels.size())};
    const std::vector<CpuUsageRow> of_class =
        where(rows, &CpuUsageRow::class_, index < usage_class_names.size() ? usage_class_names[index] : "");
    for (const CpuUsageRow& row : of_class)
      series.values.at(static_cast<std::size_t>(as_real(row.level) / levels_a_bar)) += row.elapsed_s;
    if (!of_class.empty()) chart.series.push_back(std::move(series));
  }
  return chart;
}

Grid use_grid(const ShownRun& shown) {
  constexpr std::array<std::string_view, cpu_use_names.size()> labels{
      "Effective",
      "Spin: at barriers, from imbalance or serial code",
      "Spin: for locks",
      "Spin: MPI busy wait",
      "Spin: other",
      "Overhead: creating threads and regions",
      "Overhead: scheduling",
      "Overhead: reductions",
      "Overhead: atomics",
      "Overhead: MPI",
      "Overhead: other"};
  Grid grid{.title = "What the CPU time was spent on",
            .header = {{"Use"}, heading("Time (s)", "Summed over threads.")}};
  for (const CpuUseRow& row : shown.rows<CpuUseRow>()) {
    const auto use = enum_named<std::size_t>(cpu_use_names, row.use);
    if (!use || !(row.cpu_s > 0)) continue;
    Line& line = grid.rows.emplace_back(Line{{std::string(labels[*use])}, seconds_cell(row.cpu_s)});
    line.back().bar_pct = 100 * row.cpu_s / shown.metric("cpu_s");
  }
  return grid;
}

}  // namespace

Section threads_section(const ShownRun& shown) {
  return {"threads",
          "Threads and CPUs",
          {Charts{{thread_chart(shown.tables, shown.run), usage_histogram(shown.tables, shown.run)}},
           use_grid(shown)}};
}

}  // namespace headroom::report
