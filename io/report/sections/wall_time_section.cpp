#include <algorithm>
#include <array>

#include "analysis/calls/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/limit.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

struct WallKindLook {
  const char* kind;
  const char* label;
  std::size_t colour;  ///< that of the like category, where there is one
  const char* meaning;
};

constexpr auto wall_kind_looks = std::to_array<WallKindLook>(
    {{"compute", "compute", 0, "running the program and its libraries"},
     {"kernel", "kernel", 9, "in system calls and page faults"},
     {"mpi", "MPI", 3, "communicating, or waiting for other ranks"},
     {"openmp", "OpenMP", 1, "waiting for other threads, or in the runtime"},
     {"gpu", "GPU driver", 11, "in calls to the GPU"},
     {"io", "I/O", 8, "reading and writing files"},
     {"locks", "locks", 7, "waiting for locks and other threads"},
     {"sleep", "sleep", 2, "sleeping, or waiting for other processes"},
     {"preempted", "preempted", 4, "ready to run, but without a CPU"},
     {"idle", "idle", 5, "not yet started, or already ended"},
     {"paused", "paused", 10, "with the collection paused"},
     {"other", "idle or overhead", 5, "neither computing nor in MPI"},
     {"busy_cpus", "busy CPUs", 0, "running a thread that has work"},
     {"idle_cpus", "idle CPUs", 5, "without a thread, or with one that waits for work"},
     {"unknown", "unknown", grey, "without samples"}});

/// A trace of tasks tells only how idle the CPUs were.
TimeSplit shown_split(const Tables& tables, const std::string& run) {
  TimeSplit split = time_split(tables, run);
  const double idle_pct = metric_value(tables, run, "cpu_idle_pct");
  if (split.parts.empty() && !is_absent(idle_pct))
    split = {.parts = {{"busy_cpus", 100 - idle_pct}, {"idle_cpus", idle_pct}}};
  return split;
}

/// The largest kinds of a lone run, and what they mean.
Grid meanings_grid(const TimeSplit& split) {
  Grid grid{.header = {{"Kind"}, heading("Time (%)"), {"What that is"}}};
  for (const TimeShare& part : split.parts | std::views::take(3)) {
    const auto* const look = std::ranges::find(wall_kind_looks, part.kind, &WallKindLook::kind);
    if (look != wall_kind_looks.end())
      grid.rows.push_back({{look->label}, share(part.pct), {look->meaning, Style::muted}});
  }
  return grid;
}

Grid serial_code_grid(const ShownRun& shown) {
  return shown.grid("The code outside OpenMP regions", shown.rows<SerialCodeRow>(),
                    {{"Loop"}, {"Most in"}, heading("Time (s)", "On the mean rank.")},
                    [&](const SerialCodeRow& row) -> Line {
                      return {code_name(row.place), shown.function(row.hottest_function),
                              seconds_cell(row.seconds)};
                    });
}

Grid wall_kinds_grid(const ShownRun& shown) {
  Grid grid{.title = "The wall time of the mean working thread",
            .header = {{"Kind"}, heading("Time (%)"), heading("Time (s)")}};
  for (const WallTimeRow& row : shown.rows<WallTimeRow>()) {
    const auto* const look = std::ranges::find(wall_kind_looks, row.kind, &WallKindLook::kind);
    if (row.seconds > 0)
      grid.rows.push_back({{look == wall_kind_looks.end() ? row.kind : look->label},
                           share(row.pct),
                           seconds_cell(row.seconds)});
  }
  return grid;
}

Grid categories_grid(const ShownRun& shown) {
  Grid grid{.title = "The CPU time by kind of code",
            .header = {{"Code"}, heading("Time (%)"), heading("Time (s)")}};
  for (const CategoryRow& row : shown.rows<CategoryRow>()) {
    const Category category = enum_named<Category>(category_names, row.category).value_or(Category::others);
    if (row.coverage_pct > 0)
      grid.rows.push_back(
          {{std::string(category_label(category))}, share(row.coverage_pct), seconds_cell(row.time_s)});
  }
  return grid;
}

}  // namespace

Section wall_time_section(const Tables& tables) {
  Chart chart{.x_title = "Run", .y_title = "% of the time"};
  std::vector<TimeSplit> splits;
  Texts of_cpu_time;
  for (const RunRow& run : shown_runs<RunRow>(tables, most_runs_in_tables)) {
    const TimeSplit split = shown_split(tables, run.run);
    const double elapsed_s = metric_value(tables, run.run, "elapsed_s");
    if (split.parts.empty() && is_absent(elapsed_s)) continue;
    if (split.is_of_cpu_time && !split.parts.empty()) of_cpu_time.push_back(run.run);
    splits.push_back(split);
    chart.labels.push_back(run_label(run) + (run.doubt.empty() ? "" : " (in doubt)"));
    chart.positions.push_back(elapsed_s);
    chart.runs_of_strips.push_back(run.run);
  }
  const auto add_series = [&](ChartSeries series, const auto& pct_in) {
    for (const TimeSplit& split : splits) series.values.push_back(pct_in(split));
    if (std::ranges::any_of(series.values, [](double pct) { return pct >= 0.05; }))
      chart.series.push_back(std::move(series));
  };
  for (const WallKindLook& look : wall_kind_looks)
    add_series({look.label, Mark::bars, look.colour},
               [&](const TimeSplit& split) { return split.pct_of(look.kind); });
  add_series({"whole run", Mark::bars, grey},
             [](const TimeSplit& split) { return split.parts.empty() ? 100.0 : 0.0; });
  if (!of_cpu_time.empty()) {
    chart.caption =
        fmt::format("The shares{} are of the sampled CPU time, as the input does not split the wall time.",
                    of_cpu_time.size() == splits.size() ? "" : " in " + joined(of_cpu_time, ", "));
  }
  return {.id = "wall-time",
          .title = "Where the time goes",
          .blocks = {Charts{{chart}}, splits.size() == 1 ? meanings_grid(splits.front()) : Grid{}},
          .is_half = true};
}

Grid wall_places_grid(const ShownRun& shown, const std::vector<WallPlaceRow>& places) {
  return shown.grid("What causes the time other than computing", places,
                    {{"Kind"},
                     {"Function"},
                     {"Source"},
                     {"Through"},
                     heading("Time (%)"),
                     heading("Time (s)", "Of the mean working thread."),
                     heading("Blocked (s)", "The part off the CPU."),
                     heading("Longest (s)", "On the thread that has most.")},
                    [&](const WallPlaceRow& row) -> Line {
                      return {{replaced(row.kind, "_", " ")},
                              shown.function(row.function, row.module),
                              row.source.empty() ? Text{row.module, Style::muted} : shown.source(row.source),
                              shown.function(row.call),
                              share(row.pct),
                              seconds_cell(row.seconds),
                              seconds_cell(row.blocked_s),
                              seconds_cell(row.longest_s)};
                    });
}

Grid library_calls_grid(const ShownRun& shown, const std::vector<LibraryCallRow>& calls) {
  return shown.grid(
      "Calls to libraries that compute", calls,
      {{"Call"}, {"Library"}, {"Called from"}, {"Source"}, heading("CPU time (%)"), heading("CPU time (s)")},
      [&](const LibraryCallRow& row) -> Line {
        return {shown.function(row.call, row.library),
                {row.library, Style::muted},
                shown.function(row.function, row.module),
                shown.source(row.source),
                share(row.time_pct),
                seconds_cell(row.time_s)};
      });
}

Section time_kinds_section(const ShownRun& shown) {
  return {
      "kinds",
      "Time by kind",
      {wall_kinds_grid(shown), wall_places_grid(shown, shown.rows<WallPlaceRow>()), categories_grid(shown),
       library_calls_grid(shown, shown.rows<LibraryCallRow>()), serial_code_grid(shown)}};
}

Section limit_section(const ShownRun& shown) {
  Texts facts{run_label(shown.run)};
  const auto add_count = [&](const std::optional<std::int64_t>& count, const char* noun) {
    if (count) facts.push_back(fmt::format("{} {}{}", *count, noun, count == 1 ? "" : "s"));
  };
  add_count(shown.run.ranks, "rank");
  add_count(shown.run.threads, "working thread");
  for (const MetricName metric :
       MetricNames{"elapsed_s", "parallel_efficiency_pct", "peak_rss_mb", "energy_j"}) {
    if (const double value = shown.metric(metric); !is_absent(value))
      facts.push_back(fmt::format("{}: {}{}{}", metric->label, quantity(value, metric->unit).text,
                                  metric->unit == "%" ? "" : " ", metric->unit));
  }
  Text sentence = shown.places.linked(shown.run.run, brief_name(limit_sentence(shown.tables, shown.run.run)));
  sentence.style = Style::lead;
  return {"limit", "", {Paragraph{{sentence}}, remark(joined(facts, " · "))}};
}

}  // namespace headroom::report
