#pragma once

#include <vector>

#include "analysis/model/series.hpp"

namespace headroom {

/// Models each series, and gives the tables `scaling_models`, `scaling_predictions` and `scaling_backtest`.
/// Times are predicted at each of `resources`, or, if there are none, at twice a series' largest count.
Tables model_tables(const std::vector<TimingSeries>& all_series, const Integers& resources);

}  // namespace headroom
