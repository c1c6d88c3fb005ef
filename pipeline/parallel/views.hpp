#pragma once

#include <filesystem>

#include "analysis/views/view_plan.hpp"
#include "analysis/views/view_rows.hpp"
#include "io/paraver/view_text.hpp"
#include "pipeline/parallel/ranks.hpp"

// Views of a trace that read_trace() has shared among the same `ranks`, for at least `plan.records()`.
//
// Trouble with one view is an InputError thrown alike on every rank, so that all can go on to the next view.

namespace headroom {

/// Collective. The root reads the file, and every rank parses it.
ViewConfig read_cfg(const Ranks& ranks, const std::string& path);

/// Collective. Makes ready to compute the rows that this rank owns.
views::ViewRows shared_rows(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace);

/// Collective. The table is on the root, and empty elsewhere.
HistogramTable evaluate_histogram(const Ranks& ranks, const views::ViewPlan& plan, const Trace& trace);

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
