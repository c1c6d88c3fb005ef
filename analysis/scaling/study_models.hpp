#pragma once

#include <vector>

#include "analysis/scaling/configurations.hpp"
#include "analysis/scaling/series.hpp"

namespace headroom {

/// The name of the first series.
inline constexpr const char* whole_program = "whole program";

/// The tables of model_rows() for the whole program and for each significant function or kind of waiting,
/// and `scaling_points` with the times that they were fitted to. Of the configurations of the newest build,
/// the fastest at each resource count is a point. Preempted ones count only if there are too few without
/// them.
Tables study_models(const Tables& runs, const std::vector<Configuration>& configurations, ScalingKind kind,
                    const Integers& resources);

}  // namespace headroom
