#pragma once

#include <vector>

#include "analysis/scaling/rows.hpp"
#include "analysis/scaling/series.hpp"

namespace headroom {

struct ModelRows {
  std::vector<ScalingModelRow> models;
  std::vector<PredictionRow> predictions;
  std::vector<BacktestRow> backtest;
};

/// Models each series.
/// Times are predicted at each of `resources`, or, if there are none, at twice a series' largest count.
ModelRows model_rows(const std::vector<TimingSeries>& all_series, const Integers& resources);

}  // namespace headroom
