#pragma once

#include <string>
#include <vector>

#include "analysis/regression/surroundings.hpp"

// Causes that are not code: the memory, a file, or the place of an MPI call. Both groups must have runs.

namespace headroom {

/// The peak memory and the time in one file, where they changed by enough to matter for `change_s`.
std::vector<Difference> resource_differences(const RunGroup& before, const RunGroup& after, double change_s);

/// For a metric that is a sum over files or MPI call sites, those that changed most. Else none.
std::vector<Difference> places_of_metric(const std::string& metric, const RunGroup& before,
                                         const RunGroup& after);

}  // namespace headroom
