#pragma once

#include <string>

#include "analysis/base/table.hpp"

// What `analyze` leaves on standard output.

namespace headroom {

/// For scripts: the metrics that sum up an analysis, one row a run.
Table headline_table(const Tables& tables);

/// For people, on one screen however many runs there are: the runs, where the time of one goes, what to do
/// about it, and its hottest functions. `store` is the path that it names for the rest.
std::string analysis_summary(const Tables& tables, const std::string& store);

}  // namespace headroom
