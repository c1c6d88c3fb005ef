#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analysis/call_paths/classed_paths.hpp"

namespace headroom {

/// `counters` and `function_counters`, without their `run` column; none for a profile without counters.
std::vector<Table> counter_tables(const Profile& profile);

/// The `metrics` of those counters whose meaning is known, such as `visits` and `cycles`. If `mpi` has the
/// threads' useful times, also the instructions and cycles in those.
Table counted_metrics(const std::string& run, const ClassedPaths& paths,
                      const std::optional<MpiSummary>& mpi);

}  // namespace headroom
