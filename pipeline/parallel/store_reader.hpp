#pragma once

#include "pipeline/parallel/readers.hpp"

namespace headroom {

/// A ReadRuns for earlier stores. They are small, so the root reads them alone.
std::vector<Tables> read_stored_runs(const Ranks& ranks, const RunsToRead& runs, const Arguments& arguments);

}  // namespace headroom
