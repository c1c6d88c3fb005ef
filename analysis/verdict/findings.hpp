#pragma once

#include <vector>

#include "analysis/verdict/finding.hpp"

namespace headroom {

/// What the profiles suggest, from the per-run tables and `matched_loops`.
///
/// Only runs of the newest build count, since the others' faults may be mended already. Runs in doubt count
/// only if all are, and then only for their loops, with gains as shares of the time outside the runtimes.
std::vector<Finding> profile_findings(const Tables& tables);

/// The table `verdict`: the few findings with the largest gains, each from the run where it gains most.
Table verdict_table(std::vector<Finding> findings);

}  // namespace headroom
