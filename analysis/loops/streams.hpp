#pragma once

#include <vector>

#include "analysis/code/loop.hpp"
#include "analysis/loops/evolution.hpp"

namespace headroom {

/// A stream is a group of accesses that lie close together and move together. Its stride is `unit` if they
/// touch every byte that it passes, so unrolling does not change it. `vector_bits` may be 0 if unknown.
StreamCounts count_streams(const Path& path, const std::vector<StepEvolution>& evolutions,
                           unsigned vector_bits);

/// The mean score of the streams: invariant and unit 100, constant 75, unknown 50, indirect 0.
double array_access_pct(const StreamCounts& streams);

}  // namespace headroom
