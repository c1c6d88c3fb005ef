#include "io/report/hotspot_sections.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/model/category.hpp"
#include "io/report/shown_runs.hpp"
#include "io/report/side_by_side.hpp"

namespace headroom::report {
namespace {

Chart category_chart(const Tables& tables, const std::vector<Row>& runs, std::string_view column,
                     Chart chart) {
  chart.x_title = "run";
  chart.is_stacked = true;
  for (const Row& run : runs) chart.labels.push_back(run_label(run));
  for (std::size_t category = 0; category < category_names.size(); ++category) {
    const std::vector<Row> rows = where(tables.rows("categories"), "category", category_names[category]);
    const auto kind = static_cast<Category>(category);
    ChartSeries series{std::string(category_label(kind)), Mark::bars, category_colour(kind)};
    for (const Row& run : runs) {
      const std::vector<Row> found = where(rows, "run", run.text("run"));
      series.values.push_back(found.empty() ? absent : found.front().real(column));
    }
    const bool is_visible =
        std::ranges::any_of(rows, [](const Row& row) { return row.real("coverage_pct") >= 0.1; });
    if (is_visible && !std::ranges::all_of(series.values, is_absent)) chart.series.push_back(series);
  }
  return chart;
}

Chart thread_chart(const Tables& tables, const Row& run) {
  constexpr std::size_t most_threads = 64;
  std::vector<Row> working = tables.rows_of_run("threads", run.text("run"));
  std::erase_if(working,
                [](const Row& row) { return row.real("is_working") == 0 || is_absent(row.real("cpu_s")); });
  const std::vector<Row> threads = evenly_spaced(working, most_threads);
  Chart chart{
      .title = run_label(run), .x_title = "rank / thread id", .y_title = "seconds", .is_stacked = true};
  if (threads.size() < working.size())
    chart.caption = fmt::format("{} of {} threads, evenly spaced.", threads.size(), working.size());
  Reals openmp_s;
  for (const Row& thread : threads) {
    chart.labels.push_back(fmt::format("{} / {}", thread.integer("rank"), thread.integer("tid")));
    openmp_s.push_back(std::max(thread.real("cpu_s") - thread.real("work_s") - thread.real("mpi_s"), 0.0));
  }
  chart.series = {{"work", Mark::bars, 0, reals_of(threads, "work_s")},
                  {"MPI", Mark::bars, 3, reals_of(threads, "mpi_s")},
                  {"OpenMP and pthread", Mark::bars, 1, openmp_s},
                  {"kernel", Mark::bars, 9, reals_of(threads, "system_s")},
                  {"preempted", Mark::bars, 4, reals_of(threads, "preempted_s")},
                  {"blocked", Mark::bars, grey, reals_of(threads, "wait_s")}};
  std::erase_if(chart.series,
                [](const ChartSeries& series) { return std::ranges::all_of(series.values, is_absent); });
  return chart;
}

}  // namespace

Section categories_section(const Tables& tables) {
  Section section{"categories", "Where the time goes"};
  const std::vector<Row> runs = shown_runs(tables, "categories", most_runs_in_tables);
  if (runs.empty()) return section;
  Charts row{
      {category_chart(tables, runs, "time_s", {.title = "Time by category", .y_title = "profiled time (s)"}),
       category_chart(tables, runs, "coverage_pct",
                      {.title = "Coverage by category", .y_title = "% of sampled time"})}};
  std::erase_if(row.charts, [](const Chart& chart) { return chart.series.empty(); });
  section.blocks = {row};
  return section;
}

Section functions_section(const Tables& tables) {
  Section section{"functions", "Functions"};
  const auto matters = [](const Row& row) {
    return row.real("self_pct") >= 0.1 || row.real("total_pct") >= 2;
  };
  const std::vector<MatchedItem> items = matched_items(tables, "matched_functions", 120, matters);
  if (items.empty()) return section;
  const auto describe = [](const MatchedItem& item) {
    return Line{code_name(item.latest.text("function")),
                {item.latest.text("module"), Style::muted, item.latest.text("source")}};
  };
  section.blocks = folded_after(items, "functions", [&](const std::vector<MatchedItem>& part) {
    return side_by_side(part, shown_runs(tables, "functions", most_runs_in_tables),
                        {{"Function"}, {"Module"}}, describe,
                        {{"Own time (%)", "self_pct", share},
                         {"Own time (s, all threads)", "self_s", seconds_cell},
                         {"With callees (%)", "total_pct", share}});
  });
  section.blocks.insert(
      section.blocks.begin(),
      remark("A function without a name in its binary goes by its address.", "Click a heading to sort."));
  return section;
}

Section threads_section(const Tables& tables) {
  Section section{"threads", "Threads"};
  Charts row;
  for (const Row& run : shown_runs(tables, "threads", most_runs_in_charts)) {
    if (Chart chart = thread_chart(tables, run); chart.labels.size() > 1)
      row.charts.push_back(std::move(chart));
  }
  if (!row.charts.empty())
    section.blocks = {remark("The life of each working thread, in the runs that have several."), row};
  return section;
}

}  // namespace headroom::report
