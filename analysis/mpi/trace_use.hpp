#pragma once

#include "analysis/model/trace.hpp"
#include "analysis/mpi/trace_work.hpp"
#include "analysis/mpi/waiting.hpp"

// What the threads of a trace give the POP factors, and what their records leave in doubt. `work` is that of
// all ranks.

namespace headroom::efficiency {

/// The tasks or threads that ever run, or all of them in a trace without the state Running.
int working_count(TraceLevel level, const Trace& trace, const TraceWork& work);

/// Why the waits of the trace cannot be known, and why it cannot be replayed. Empty if they can.
std::pair<std::string, std::string> gaps_of_trace(const Trace& trace, const TraceWork& work);

/// Fills in what describes the whole, but for the waits. `ideal` is its `total` time on an ideal network.
void complete_summary(const Trace& trace, const TraceWork& work, TraceTime total, TraceTime ideal,
                      MpiSummary& summary);

/// `trace_threads`, the `metrics` of its counters, and `diagnostics`.
Tables thread_tables(const std::string& run, const Trace& trace, const TraceWork& work);

}  // namespace headroom::efficiency
