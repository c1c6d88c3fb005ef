#pragma once

#include "analysis/mpi/trace_work.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {

/// Collective. Measures the threads of a trace that was read for efficiency_records(), and replays it on an
/// ideal network. Only the root gets the result, but for its `end`.
efficiency::TraceWork measure_work(const Ranks& ranks, const Trace& trace);

}  // namespace headroom
