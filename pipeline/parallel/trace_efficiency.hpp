#pragma once

#include "analysis/model/trace.hpp"
#include "analysis/mpi/trace_work.hpp"
#include "pipeline/parallel/ranks.hpp"

namespace headroom {

/// Collective. Measures the locations of a trace, and replays it on an ideal network. Only the root gets the
/// result, but for its `end`.
efficiency::TraceWork measure_work(const Ranks& ranks, const Trace& trace, Events& events);

}  // namespace headroom
