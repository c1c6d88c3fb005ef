#pragma once

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// One row a working thread; above 1,024 of them, one a rank, or one for a few neighbouring ranks.
Timeline timeline_of(const SampledRun& run);

/// For rows that hold seconds: drops those without threads, turns the rest into shares, and sums the usage.
void finish_timeline(Timeline& timeline);

/// The tables `timeline` and `timeline_usage`, without their `run` column.
Table timeline_table(const Timeline& timeline);
Table timeline_usage_table(const Timeline& timeline);

}  // namespace headroom
