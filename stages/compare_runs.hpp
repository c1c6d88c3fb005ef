#pragma once

#include <cstdint>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

struct ComparisonOptions {
  bool is_weak = false;
  Integers predicted_resources;
};

/// Adds to the per-run tables all that compares runs, computed from those tables alone. A new table belongs
/// in comparing_tables().
void compare_runs(Tables& tables, const ComparisonOptions& options);

/// The tables that are computed from several runs. All others have a `run` column, and a run's rows in them
/// depend on no other run.
Texts comparing_tables();

/// The metrics that sum up an analysis, one row a run.
Table headline_table(const Tables& tables);

}  // namespace headroom
