#pragma once

#include <vector>

#include "analysis/verdict/finding.hpp"

namespace headroom::efficiency {

/// What the traces suggest, from `metrics`, `trace_threads` and `mpi_calls`: the factors that lose time, and
/// the MPI calls that take longest, or the functions that make ranks wait where those are known. They are of
/// the trace with the most threads, the last one if several have as many.
std::vector<Finding> factor_findings(const Tables& tables);

}  // namespace headroom::efficiency
