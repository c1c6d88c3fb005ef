#pragma once

#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "analysis/calls/rows.hpp"

namespace headroom {

/// One run's rows of `top_down` as folded stacks, a line for each: "main;solve;dot 1250". The number is
/// microseconds, or millionths of all samples where the run has no seconds.
std::string folded_stacks(const std::vector<TopDownRow>& top_down);

}  // namespace headroom
