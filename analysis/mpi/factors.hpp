#pragma once

#include "analysis/model/mpi_summary.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom::efficiency {

/// The POP factors of one run, and the times that they rest on.
void add_factors(const ParallelUse& use, MetricRows& metrics);

/// The `metrics` that compare each run's computation with r0's, from the per-run tables.
Tables computation_scalability(const Tables& runs, bool is_weak);

}  // namespace headroom::efficiency
