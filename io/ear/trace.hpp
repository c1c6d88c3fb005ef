#pragma once

#include <span>

#include "analysis/model/trace.hpp"
#include "io/ear/job_steps.hpp"

// Job steps as the trace that EAR's converter makes of them, so that its cfgs apply: an application for each
// step that has periods, a task for each node, and a thread for each GPU. A node's own metrics are on its
// first thread. An event has the value, times a million, of the period that ends at it.

namespace headroom::ear {

bool has_periods(const JobStep& step);

/// Time 0 is the start of the first step. Fails if no step has periods.
TraceHeader trace_header(const std::string& source, std::span<const JobStep> steps);

/// The whole trace, with the selected records.
Trace make_trace(TraceHeader header, std::span<const JobStep> steps, const RecordSelection& selection);

/// For such a trace, ours or the converter's. If it has one step, "(7.1.11) GPU 0 @ node" becomes "GPU 0 @
/// node", and "(7.1.11) @ node" just "node". GPUs are spare, since EAR lists eight for every node.
void shorten_row_names(TraceLabels& labels);

}  // namespace headroom::ear
