#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/model/category.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"
#include "io/report/sections/side_by_side.hpp"

namespace headroom::report {
namespace {

Chart category_chart(const Tables& tables, const std::vector<RunRow>& runs, double CategoryRow::* column,
                     Chart chart) {
  chart.x_title = "run";
  chart.is_stacked = true;
  for (const RunRow& run : runs) chart.labels.push_back(run_label(run));
  for (std::size_t category = 0; category < category_names.size(); ++category) {
    const std::vector<CategoryRow> rows = tables.rows_where(&CategoryRow::category, category_names[category]);
    const auto kind = static_cast<Category>(category);
    ChartSeries series{std::string(category_label(kind)), Mark::bars, category_colour(kind)};
    for (const RunRow& run : runs) {
      const std::vector<CategoryRow> found = where(rows, &CategoryRow::run, run.run);
      series.values.push_back(found.empty() ? absent : found.front().*column);
    }
    const bool is_visible =
        std::ranges::any_of(rows, [](const CategoryRow& row) { return row.coverage_pct >= 0.1; });
    if (is_visible && !std::ranges::all_of(series.values, is_absent)) chart.series.push_back(series);
  }
  return chart;
}

Chart thread_chart(const Tables& tables, const RunRow& run) {
  constexpr std::size_t most_threads = 64;
  std::vector<ThreadRow> working = tables.rows<ThreadRow>(run.run);
  std::erase_if(working,
                [](const ThreadRow& row) { return as_real(row.is_working) == 0 || is_absent(row.cpu_s); });
  const std::vector<ThreadRow> threads = evenly_spaced(working, most_threads);
  Chart chart{
      .title = run_label(run), .x_title = "rank / thread id", .y_title = "seconds", .is_stacked = true};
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

}  // namespace

Section categories_section(const Tables& tables) {
  Section section{"categories", "CPU time by category"};
  const std::vector<RunRow> runs = shown_runs<CategoryRow>(tables, most_runs_in_tables);
  if (runs.empty()) return section;
  Charts row{{category_chart(tables, runs, &CategoryRow::time_s,
                             {.title = "Time by category", .y_title = "profiled time (s)"}),
              category_chart(tables, runs, &CategoryRow::coverage_pct,
                             {.title = "Coverage by category", .y_title = "% of sampled time"})}};
  std::erase_if(row.charts, [](const Chart& chart) { return chart.series.empty(); });
  section.blocks = {row};
  return section;
}

Section functions_section(const Tables& tables) {
  Section section{"functions", "Functions"};
  const auto matters = [](const MatchedFunctionRow& row) {
    return row.self_pct >= 0.1 || row.total_pct >= 2;
  };
  const std::vector<MatchedItem<MatchedFunctionRow>> items =
      matched_items<MatchedFunctionRow>(tables, 120, matters);
  if (items.empty()) return section;
  const auto describe = [](const MatchedItem<MatchedFunctionRow>& item) {
    return Line{code_name(qualified_name(item.latest.function, item.latest.qualifier)),
                {item.latest.module, Style::muted, item.latest.source}};
  };
  section.blocks =
      folded_after(items, "functions", [&](const std::vector<MatchedItem<MatchedFunctionRow>>& part) {
        return side_by_side<MatchedFunctionRow>(
            part, shown_runs<FunctionRow>(tables, most_runs_in_tables), {{"Function"}, {"Module"}}, describe,
            {{"Own time (%)", &MatchedFunctionRow::self_pct, share},
             {"Own time (s, all threads)", &MatchedFunctionRow::self_s, seconds_cell},
             {"With callees (%)", &MatchedFunctionRow::total_pct, share}});
      });
  section.blocks.insert(
      section.blocks.begin(),
      remark("A function without a name in its binary goes by its address.", "Click a heading to sort."));
  return section;
}

Section threads_section(const Tables& tables) {
  Section section{"threads", "Threads"};
  Charts row;
  for (const RunRow& run : shown_runs<ThreadRow>(tables, most_runs_in_charts)) {
    if (Chart chart = thread_chart(tables, run); chart.labels.size() > 1)
      row.charts.push_back(std::move(chart));
  }
  if (!row.charts.empty())
    section.blocks = {remark("The life of each working thread, in the runs that have several."), row};
  return section;
}

}  // namespace headroom::report
