#include "io/report/gpu_section.hpp"

#include <ranges>

#include "io/report/class_histogram.hpp"
#include "io/report/escape.hpp"
#include "io/report/shown_runs.hpp"

namespace headroom::report {
namespace {

/// A kernel may take microseconds or minutes, so each figure has its own unit.
Text gpu_time_cell(double seconds) {
  Text cell = number(seconds, 0);
  if (seconds > 0) cell.text = duration_text(seconds);
  return cell;
}

Grid gpus_grid(const Tables& tables, const std::vector<Row>& runs) {
  constexpr std::size_t most_of_a_run = 32;
  Grid grid{.header = {{"GPU"},
                       {"Model"},
                       {"Run"},
                       heading("Busy", "With at least one kernel or copy."),
                       heading("Of its span (%)", "Of the time from its first operation to its last."),
                       heading("Kernels"),
                       heading("Kernel time", "Summed; kernels may overlap."),
                       heading("Copies"),
                       heading("Copy time", "Summed; copies may overlap each other and kernels."),
                       heading("Copying alone", "With a copy and no kernel.")},
            .is_sortable = true};
  for (const Row& run : runs) {
    for (const Row& gpu : evenly_spaced(tables.rows_of_run("gpus", run.text("run")), most_of_a_run)) {
      grid.rows.push_back({{shortened(gpu.text("track"), 80)},
                           {shortened(gpu.text("model"), 60)},
                           {run_label(run)},
                           gpu_time_cell(gpu.real("busy_s")),
                           share(100 * gpu.real("busy_s") / gpu.real("span_s")),
                           number(gpu.real("kernels"), 0),
                           gpu_time_cell(gpu.real("kernel_s")),
                           number(gpu.real("copies"), 0),
                           gpu_time_cell(gpu.real("copy_s")),
                           gpu_time_cell(gpu.real("exposed_copy_s"))});
    }
  }
  return grid;
}

/// The first rows of each run in a table of kernels or of copies, with the columns that both have.
Grid operations_grid(const Tables& tables, const std::vector<Row>& runs, std::string_view table,
                     const std::string& name_column, Line header, Line (*own_cells)(const Row&)) {
  constexpr std::size_t most_of_a_run = 15;
  Grid grid{.header = std::move(header), .is_sortable = true};
  grid.header.insert(grid.header.begin() + 1,
                     {{"Run"}, heading("Count"), heading("Total"), heading("Mean"), heading("Longest")});
  for (const Row& run : runs) {
    const std::vector<Row> rows = tables.rows_of_run(table, run.text("run"));
    for (const Row& row : rows | std::views::take(most_of_a_run)) {
      Line line{code_name(row.text(name_column)),  {run_label(run)},
                number(row.real("count"), 0),      gpu_time_cell(row.real("total_s")),
                gpu_time_cell(row.real("mean_s")), gpu_time_cell(row.real("max_s"))};
      for (Text& cell : own_cells(row)) line.push_back(std::move(cell));
      grid.rows.push_back(std::move(line));
    }
  }
  return grid;
}

}  // namespace

Section gpu_section(const Tables& tables) {
  Section section{"gpu", "GPUs"};
  const std::vector<Row> runs = shown_runs(tables, "gpus", most_runs_in_charts);
  if (runs.empty()) return section;
  const Grid kernels =
      operations_grid(tables, runs, "gpu_kernels", "kernel", {{"Kernel"}, heading("Of all kernels (%)")},
                      [](const Row& row) { return Line{share(row.real("share_pct"))}; });
  const Grid copies =
      operations_grid(tables, runs, "gpu_copies", "direction", {{"Copy"}, heading("MB"), heading("GB/s")},
                      [](const Row& row) {
                        return Line{number(row.real("bytes") / 1e6, 1), number(row.real("gb_per_s"), 1)};
                      });
  for (const Grid& grid : {gpus_grid(tables, runs), kernels, copies}) {
    if (!grid.rows.empty()) section.blocks.emplace_back(grid);
  }
  section.blocks.emplace_back(remark(
      "At most 32 GPUs and 15 kernels a run are shown; the store has all. A dash is a figure that the "
      "trace lacks. Stalls, cache misses and memory bandwidth are absent: they need hardware counters."));
  return section;
}

}  // namespace headroom::report
