#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

/// From the per-run tables: how each function's work, each call site's calls and bytes, and the memory of a
/// rank change with the number of ranks, and what will not scale. There are no tables without three rank
/// counts. `predicted_resources` are working threads; without any, the prediction is for four times the
/// largest run.
Tables growth_tables(const Tables& runs, bool is_weak, const Integers& predicted_resources);

}  // namespace headroom
