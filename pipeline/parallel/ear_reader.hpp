#pragma once

#include "pipeline/parallel/read_trace.hpp"
#include "pipeline/parallel/readers.hpp"

namespace headroom {

/// Collective. As read_trace(), for one of EAR's files or a folder of them. The root reads them.
Trace read_ear_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select);

/// A ReadRuns for EAR's files and converted traces. They are small, so the root does all.
std::vector<Tables> read_ear_runs(const Ranks& ranks, const RunsToRead& runs, const AnalysisOptions& options);

}  // namespace headroom
