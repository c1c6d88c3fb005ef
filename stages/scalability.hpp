#pragma once

#include "analysis/model/table.hpp"

namespace headroom {

/// The table `scalability` and the scaling rows of `metrics`, from the per-run tables. r0 is the reference.
Tables scalability_tables(const Tables& runs, bool is_weak);

}  // namespace headroom
