#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <ranges>

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/tasks/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

/// Runs of a few milliseconds are as common as long ones.
struct TimeColumn {
  explicit TimeColumn(double longest_s)
      : unit(longest_s < 1 ? "ms" : "s"), per_second(longest_s < 1 ? 1000 : 1) {}
  Text cell(double seconds) const { return quantity(seconds * per_second, unit); }

  std::string_view unit;
  double per_second;
};

double sum_of(const std::vector<CpuRow>& rows, double CpuRow::* column) {
  double sum = 0;
  for (const CpuRow& row : rows) sum += row.*column;
  return sum;
}

constexpr std::array<std::tuple<const char*, double CpuRow::*, std::size_t>, 5> cpu_activities{
    {{"in tasks", &CpuRow::task_s, 2},
     {"outside tasks", &CpuRow::other_s, 0},
     {"waiting for work", &CpuRow::waiting_s, 1},
     {"several threads", &CpuRow::oversubscribed_s, 3},
     {"no thread", &CpuRow::empty_s, grey}}};

/// One bar for each group of rows of `cpus`.
Chart activity_chart(Chart chart, const std::vector<std::vector<CpuRow>>& groups, const Reals& available_s) {
  chart.y_title = "% of the time";
  chart.is_stacked = true;
  for (const auto& [name, column, colour] : cpu_activities) {
    Reals shares;
    for (std::size_t index = 0; index < groups.size(); ++index)
      shares.push_back(100 * sum_of(groups[index], column) / available_s[index]);
    if (std::ranges::any_of(shares, [](double pct) { return pct > 0; }))
      chart.series.push_back({name, Mark::bars, colour, shares});
  }
  return chart;
}

Charts activity_charts(const Tables& tables) {
  constexpr std::size_t most_cpus = 64;
  Charts charts;
  Chart of_runs{.title = "Use of the CPUs", .x_title = "run"};
  std::vector<std::vector<CpuRow>> cpus_of_runs;
  Reals available_s;
  for (const RunRow& run : shown_runs<CpuRow>(tables, most_runs_in_charts)) {
    const std::vector<CpuRow> all = tables.rows<CpuRow>(run.run);
    const double elapsed_s = metric_value(tables, run.run, "elapsed_s");
    of_runs.labels.push_back(run_label(run));
    available_s.push_back(
        elapsed_s * static_cast<double>(cpus_of_runs.emplace_back(where(all, &CpuRow::kind, "real")).size()));

    const std::vector<CpuRow> shown = evenly_spaced(all, most_cpus);
    std::vector<std::vector<CpuRow>> bars;
    bars.reserve(shown.size());
    for (const CpuRow& cpu : shown) bars.push_back({cpu});
    const Chart chart{.title = "Each CPU of " + run_label(run),
                      .x_title = "CPU",
                      .labels = texts_of(shown, &CpuRow::cpu),
                      .caption = shown.size() < all.size()
                                     ? fmt::format("{} of {}, evenly spaced.", shown.size(), all.size())
                                     : ""};
    charts.charts.push_back(activity_chart(chart, bars, Reals(shown.size(), elapsed_s)));
  }
  if (cpus_of_runs.size() > 1)
    charts.charts.insert(charts.charts.begin(), activity_chart(of_runs, cpus_of_runs, available_s));
  return charts;
}

Paragraph idleness_of(const Tables& tables, const RunRow& run) {
  const std::string& id = run.run;
  const double idle_pct = metric_value(tables, id, "cpu_idle_pct");
  const double crowded_s = metric_value(tables, id, "oversubscribed_s");
  std::string text = is_absent(idle_pct)
                         ? "idleness is not known (see the metrics)"
                         : fmt::format("the CPUs are idle for {:.1f}% of their time", idle_pct);
  const std::vector<CpuRow> cpus = tables.rows<CpuRow>(id);
  const CpuRow& fullest =
      *std::ranges::max_element(cpus, {}, [](const CpuRow& cpu) { return as_real(cpu.most_threads); });
  const TimeColumn time(crowded_s);
  text += crowded_s > 0
              ? fmt::format("; CPUs are oversubscribed for {} {} in all, and {} has up to {} threads.",
                            time.cell(crowded_s).text, time.unit, fullest.cpu, as_real(fullest.most_threads))
              : "; none is oversubscribed.";
  return {{{run_label(run) + ": ", Style::strong}, {text}}};
}

struct LabelInRuns {
  std::string runtime;
  std::string label;
  double longest_s = 0;
  std::map<std::string, LabelTime> by_run;
};

/// The longest first.
template <class Row>
std::vector<LabelInRuns> labels_in_runs(const Tables& tables, const std::vector<RunRow>& runs) {
  std::map<std::pair<std::string, std::string>, LabelInRuns> by_label;
  for (const RunRow& run : runs) {
    for (const LabelTime& row : tables.rows<Row>(run.run)) {
      LabelInRuns& item =
          by_label.try_emplace({row.runtime, row.label}, LabelInRuns{row.runtime, row.label}).first->second;
      item.longest_s = std::max(item.longest_s, row.time_s);
      item.by_run.emplace(run.run, row);
    }
  }
  std::vector<LabelInRuns> items;
  std::ranges::move(by_label | std::views::values, std::back_inserter(items));
  std::ranges::stable_sort(items, std::greater{}, &LabelInRuns::longest_s);
  return items;
}

template <class Row>
void add_times_by_label(const Tables& tables, const std::string& title, Section& section) {
  constexpr std::size_t most_labels = 60;
  const std::vector<RunRow> runs = shown_runs<Row>(tables, most_runs_in_charts);
  const std::vector<LabelInRuns> items = labels_in_runs<Row>(tables, runs);
  if (items.empty()) return;
  const TimeColumn time(items.front().longest_s);
  Grid grid{.column_groups = {{"", 2},
                              {fmt::format("CPU time ({})", time.unit), runs.size()},
                              {"Share of running time (%)", runs.size()},
                              {"Mean interval (µs)", runs.size()}},
            .header = {{"Label"}, {"Runtime"}},
            .is_sortable = true};
  const std::array<std::function<Text(const LabelTime&)>, 3> figures{
      [&](const LabelTime& row) { return time.cell(row.time_s); },
      [](const LabelTime& row) { return share(row.share_pct); },
      [](const LabelTime& row) { return quantity(row.mean_interval_us(), "µs"); }};
  for (std::size_t group = 0; group < figures.size(); ++group)
    std::ranges::transform(runs, std::back_inserter(grid.header), run_heading);
  for (const LabelInRuns& item : items | std::views::take(most_labels)) {
    Line& line = grid.rows.emplace_back(Line{code_name(item.label), {item.runtime, Style::muted}});
    for (const auto& figure : figures) {
      for (const RunRow& run : runs) {
        const auto found = item.by_run.find(run.run);
        line.push_back(found == item.by_run.end() ? number(absent, 0) : figure(found->second));
      }
    }
  }
  section.blocks.emplace_back(Paragraph{{{"Time by " + title, Style::strong}}});
  section.blocks.emplace_back(std::move(grid));
  if (items.size() > most_labels)
    section.blocks.emplace_back(remark(fmt::format("{} more: 'headroom show STORE {}' lists all.",
                                                   items.size() - most_labels, Row::schema.name)));
}

}  // namespace

Section tasks_section(const Tables& tables) {
  Section section{"tasks", "Tasks and CPUs"};
  const std::vector<RunRow> runs = shown_runs<CpuRow>(tables, most_runs_in_charts);
  if (runs.empty()) return section;
  for (const RunRow& run : runs) section.blocks.emplace_back(idleness_of(tables, run));
  section.blocks.emplace_back(activity_charts(tables));
  section.blocks.emplace_back(
      remark("A row that ends in * holds a loom's threads that are pinned to no CPU. It is no part of the "
             "idle share, and "
             "while it runs several threads their tasks and subsystems are not counted."));
  add_times_by_label<TaskTypeRow>(tables, "task type", section);
  add_times_by_label<SubsystemRow>(tables, "subsystem", section);
  return section;
}

}  // namespace headroom::report
