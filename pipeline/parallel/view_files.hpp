#pragma once

#include <filesystem>

#include "analysis/views/view_plan.hpp"
#include "io/paraver/view_text.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {

struct ViewFileOptions {
  bool has_file_per_row = false;  ///< of a timeline: PATH_00001, PATH_00002, ...
  bool has_trace_units = false;
  paraver::HistogramStyle histogram;
};

/// Fails unless all that a view may write at `path` can be replaced.
void check_view_files(const std::filesystem::path& path, bool has_file_per_row,
                      const std::vector<std::filesystem::path>& inputs);

/// Collective. Computes a view, and writes it as paramedir would. Fails alike on every rank.
void write_view_file(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace,
                     const std::filesystem::path& path, const ViewFileOptions& options);

}  // namespace headroom
