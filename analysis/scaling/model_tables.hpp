#pragma once

#include <vector>

#include "analysis/model/series.hpp"
#include "analysis/scaling/rows.hpp"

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
