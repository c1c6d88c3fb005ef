#pragma once

#include "analysis/model/calibration.hpp"
#include "jobs/record/node_load.hpp"

namespace headroom::jobs {

/// Measures this node for about a quarter of a second, on as many of the load's CPUs as it kept busy. It
/// takes no more memory than the load did, or than 128 MB. Throws std::runtime_error if it cannot get that.
Calibration calibrate(const NodeLoad& load);

}  // namespace headroom::jobs
