#pragma once

#include <string>
#include <vector>

#include "analysis/model/series.hpp"
#include "analysis/regression/gate.hpp"

namespace headroom {

/// A series in time order, with what the gate said of each value.
struct Trend {
  ValueSeries series;
  std::vector<Judgement> judgements;
};

/// The tables `level_changes` and `verdicts`.
Tables trend_tables(const std::vector<Trend>& trends);

}  // namespace headroom
