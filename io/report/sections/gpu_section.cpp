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

Grid gpus_grid(const ShownRun& shown) {
  const Line header{{"GPU"},
                    {"Model"},
                    heading("Busy", "With at least one kernel or copy."),
                    heading("Of its span (%)", "Of the time from its first operation to its last."),
                    heading("Kernels"),
                    heading("Kernel time", "Summed; kernels may overlap."),
                    heading("Copies"),
                    heading("Copy time", "Summed; copies may overlap each other and kernels."),
                    heading("Copying alone", "With a copy and no kernel.")};
  return shown.grid("", shown.rows<GpuRow>(), header, [](const GpuRow& gpu) -> Line {
    return {{shortened(gpu.track, 80)}, {shortened(gpu.model, 60)}, gpu_time_cell(gpu.busy_s),
            share(gpu.busy_pct()),      number(gpu.kernels, 0),     gpu_time_cell(gpu.kernel_s),
            number(gpu.copies, 0),      gpu_time_cell(gpu.copy_s),  gpu_time_cell(gpu.exposed_copy_s)};
  });
}

/// A table of kernels or of copies, with the columns that both have.
template <class Row>
Grid operations_grid(const ShownRun& shown, const char* title, std::string Row::* name_column, Line header,
                     const auto& own_cells) {
  header.insert(header.begin() + 1,
                {heading("Count"), heading("Total"), heading("Mean"), heading("Longest")});
  return shown.grid(title, shown.rows<Row>(), std::move(header), [&](const Row& row) {
    Line line{code_name(row.*name_column), number(as_real(row.count), 0), gpu_time_cell(row.total_s),
              gpu_time_cell(row.mean_s), gpu_time_cell(row.max_s)};
    for (Text& cell : own_cells(row)) line.push_back(std::move(cell));
    return line;
  });
}

}  // namespace

Section gpu_section(const ShownRun& shown) {
  const Grid kernels =
      operations_grid(shown, "Kernels", &GpuKernelRow::kernel, {{"Kernel"}, heading("Of all kernels (%)")},
                      [](const GpuKernelRow& row) { return Line{share(row.share_pct)}; });
  const Grid copies = operations_grid(
      shown, "Copies", &GpuCopyRow::direction, {{"Copy"}, heading("MB"), heading("GB/s")},
      [](const GpuCopyRow& row) { return Line{number(row.bytes / 1e6, 1), number(row.gb_per_s, 1)}; });
  return {
      "gpu",
      "GPUs",
      {gpus_grid(shown), kernels, copies,
       remark(
           "A dash is a figure that the trace lacks. Stalls, cache misses and memory bandwidth are absent, "
           "because they need hardware counters.")}};
}

}  // namespace headroom::report
