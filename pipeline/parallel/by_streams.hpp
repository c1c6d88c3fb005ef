#pragma once

#include <vector>

#include "analysis/views/view.hpp"
#include "pipeline/parallel/stream_reading.hpp"
#include "stages/stages.hpp"

// The driver by streams, for traces. The ranks read one trace together (stream_reading.hpp). Each then sums
// up the threads that it owns, and the root merges the sums:
//
//   events   useful time, MPI calls, call paths, and the replay on an ideal network
//   CPUs     time in tasks, in the runtimes and idle
//   records  the timelines and histograms of views

namespace headroom {

/// Collective. The cfgs of `--view`, on every rank.
std::vector<ViewConfig> chosen_views(const Ranks& ranks, const AnalysisOptions& options);

/// Collective. Fills the root's `run`, which has its id and input, for analyse_run().
void read_by_streams(const Ranks& ranks, TraceImporter& importer, const std::vector<ViewConfig>& chosen,
                     const AnalysisOptions& options, Run& run);

}  // namespace headroom
