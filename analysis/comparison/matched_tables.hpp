#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

/// The tables `matched_functions` and `matched_loops`, from the per-run tables: one row for each item and run
/// that has it, the items by their largest share of any run.
Tables matched_tables(const Tables& runs);

/// The table `differences`: each run against r0, by function and by call path, paired by name.
///
/// A time of n samples has the standard error time / sqrt(n). A change counts only beyond three standard
/// errors of the difference, since hundreds are tested at once.
Table differences_table(const Tables& runs);

}  // namespace headroom
