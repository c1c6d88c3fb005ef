#pragma once

#include <vector>

#include "analysis/verdict/finding.hpp"

namespace headroom {

/// The table `verdict`: the few findings with the largest gains, each from the run where it gains most.
Table verdict_table(std::vector<Finding> findings);

}  // namespace headroom
