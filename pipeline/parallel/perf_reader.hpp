#pragma once

#include "pipeline/parallel/readers.hpp"

namespace headroom {

/// A ReadRuns for perf recordings. The ranks share first the files, then the sampled functions.
std::vector<Tables> read_perf_runs(const Ranks& ranks, const RunsToRead& runs,
                                   const AnalysisOptions& options);

}  // namespace headroom
