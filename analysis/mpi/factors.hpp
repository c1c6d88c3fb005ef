#pragma once

#include <string>
#include <vector>

#include "analysis/model/trace.hpp"
#include "analysis/mpi/trace_work.hpp"
#include "analysis/verdict/finding.hpp"

namespace headroom::efficiency {

/// The tasks or threads that ever run, or all of them in a trace without the state Running.
int working_count(TraceLevel level, const Trace& trace, const TraceWork& work);

/// One run's POP factors and their raw data: `metrics`, `trace_threads`, `mpi_calls` and `diagnostics`.
/// `work` is that of all ranks.
Tables factor_tables(const std::string& run, const Trace& trace, const Events& events, const TraceWork& work);

/// The `metrics` that compare each trace's computation with r0's, from the per-run tables.
Tables computation_scalability(const Tables& runs, bool is_weak);

/// What the traces suggest, from `metrics`, `trace_threads` and `mpi_calls`: the factors that lose time, and
/// the MPI calls that take longest. They are of the trace with the most threads, the last one if several have
/// as many.
std::vector<Finding> factor_findings(const Tables& tables);

}  // namespace headroom::efficiency
