#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

/// From the per-run tables: `scalability` and the scaling rows of `metrics` for each run, lost time for each
/// configuration, and the scaling models. r0 is the reference.
Tables scalability_tables(const Tables& runs, bool is_weak, const Integers& predicted_resources);

}  // namespace headroom
