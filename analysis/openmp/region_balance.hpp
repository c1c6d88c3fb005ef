#pragma once

#include <vector>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// What a team would gain if its threads' work in a region were equal: max - mean, less sampling noise.
///
/// The maximum of noisy times exceeds their mean even if the true times are equal, and over many regions that
/// adds up to a gain that is not there. So the gain is 0 unless the spread passes a chi-squared test against
/// the sampling variance (three standard deviations), and is otherwise scaled to the spread's true part.
double imbalance_gain(const std::vector<Estimate>& thread_times);

}  // namespace headroom
