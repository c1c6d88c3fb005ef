#pragma once

#include <string>

#include "analysis/model/trace.hpp"
#include "analysis/mpi/trace_work.hpp"

namespace headroom::efficiency {

/// The tasks or threads that ever run, or all of them in a trace without the state Running.
int working_count(TraceLevel level, const Trace& trace, const TraceWork& work);

/// One run's POP factors and their raw data: `metrics`, `trace_threads`, `mpi_calls` and `diagnostics`.
/// `work` is that of all ranks.
Tables factor_tables(const std::string& run, const Trace& trace, const Events& events, const TraceWork& work);

/// The `metrics` that compare each trace's computation with r0's, from the per-run tables.
Tables computation_scalability(const Tables& runs, bool is_weak);

}  // namespace headroom::efficiency
