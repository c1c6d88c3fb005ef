#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

/// The tables `matched_functions` and `matched_loops`, from the per-run tables: one row for each item and run
/// that has it, the items by their largest share of any run.
Tables matched_tables(const Tables& runs);

}  // namespace headroom
