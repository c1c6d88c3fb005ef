#pragma once

#include "pipeline/parallel/readers.hpp"

namespace headroom {

/// A ReadRuns for ovni's traces, raw or emulated.
std::vector<Tables> read_ovni_runs(const Ranks& ranks, const RunsToRead& runs,
                                   const AnalysisOptions& options);

}  // namespace headroom
