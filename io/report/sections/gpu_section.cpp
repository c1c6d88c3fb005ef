#include <ranges>

#include "analysis/gpu/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/class_histogram.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

/// A kernel may take microseconds or minutes, so each figure has its own unit.
Text gpu_time_cell(double seconds) {
  Text cell = number(seconds, 0);
  if (seconds > 0) cell.text = duration_text(seconds);
  return cell;
}

Grid gpus_grid(const Tables& tables, const std::vector<RunRow>& runs) {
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
  for (const RunRow& run : runs) {
    for (const GpuRow& gpu : evenly_spaced(tables.rows<GpuRow>(run.run), most_of_a_run)) {
      grid.rows.push_back({{shortened(gpu.track, 80)},
                           {shortened(gpu.model, 60)},
                           {run_label(run)},
                           gpu_time_cell(gpu.busy_s),
                           share(gpu.busy_pct()),
                           number(gpu.kernels, 0),
                           gpu_time_cell(gpu.kernel_s),
                           number(gpu.copies, 0),
                           gpu_time_cell(gpu.copy_s),
                           gpu_time_cell(gpu.exposed_copy_s)});
    }
  }
  return grid;
}

/// The first rows of each run in a table of kernels or of copies, with the columns that both have.
template <class Row>
Grid operations_grid(const Tables& tables, const std::vector<RunRow>& runs, std::string Row::* name_column,
                     Line header, const auto& own_cells) {
  constexpr std::size_t most_of_a_run = 15;
  Grid grid{.header = std::move(header), .is_sortable = true};
  grid.header.insert(grid.header.begin() + 1,
                     {{"Run"}, heading("Count"), heading("Total"), heading("Mean"), heading("Longest")});
  for (const RunRow& run : runs) {
    const std::vector<Row> rows = tables.rows<Row>(run.run);
    for (const Row& row : rows | std::views::take(most_of_a_run)) {
      Line line{code_name(row.*name_column), {run_label(run)},          number(as_real(row.count), 0),
                gpu_time_cell(row.total_s),  gpu_time_cell(row.mean_s), gpu_time_cell(row.max_s)};
      for (Text& cell : own_cells(row)) line.push_back(std::move(cell));
      grid.rows.push_back(std::move(line));
    }
  }
  return grid;
}

}  // namespace

Section gpu_section(const Tables& tables) {
  Section section{"gpu", "GPUs"};
  const std::vector<RunRow> runs = shown_runs<GpuRow>(tables, most_runs_in_charts);
  if (runs.empty()) return section;
  const Grid kernels =
      operations_grid(tables, runs, &GpuKernelRow::kernel, {{"Kernel"}, heading("Of all kernels (%)")},
                      [](const GpuKernelRow& row) { return Line{share(row.share_pct)}; });
  const Grid copies = operations_grid(
      tables, runs, &GpuCopyRow::direction, {{"Copy"}, heading("MB"), heading("GB/s")},
      [](const GpuCopyRow& row) { return Line{number(row.bytes / 1e6, 1), number(row.gb_per_s, 1)}; });
  for (const Grid& grid : {gpus_grid(tables, runs), kernels, copies}) {
    if (!grid.rows.empty()) section.blocks.emplace_back(grid);
  }
  section.blocks.emplace_back(remark(
      "At most 32 GPUs and 15 kernels a run are shown; the store has all. A dash is a figure that the "
      "trace lacks. Stalls, cache misses and memory bandwidth are absent: they need hardware counters."));
  return section;
}

}  // namespace headroom::report
