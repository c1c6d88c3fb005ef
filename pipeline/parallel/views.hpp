#pragma once

#include "analysis/views/view_rows.hpp"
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

}  // namespace headroom
