#pragma once

#include <functional>

#include "pipeline/parallel/readers.hpp"

namespace headroom {

/// Collective over the ranks that it is given. Reads the run of that index, and gives their root its tables.
using AnalyseTrace = std::function<Tables(const Ranks&, std::size_t index)>;

/// Collective. Has each run analysed, a large one by all ranks and a small one by one rank alone. Gives the
/// root the tables of all. The sizes of the inputs' parts decide.
std::vector<Tables> share_traces(const Ranks& ranks, const RunsToRead& runs, const AnalyseTrace& analyse);

/// A ReadRuns for Paraver traces.
std::vector<Tables> read_paraver_runs(const Ranks& ranks, const RunsToRead& runs,
                                      const AnalysisOptions& options);

}  // namespace headroom
