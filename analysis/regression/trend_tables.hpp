#pragma once

#include <vector>

#include "analysis/regression/gate.hpp"
#include "analysis/regression/level_changes.hpp"

namespace headroom {

/// A series in time order, with what the gate said of each value, and what hindsight shows.
struct Trend {
  ValueSeries series;
  std::vector<Judgement> judgements;
  std::vector<LevelChange> changes;
  Texts causes;  ///< of each change; none unless the series comes from a history folder
};

/// With its level changes, and no causes. Here a value may be 0.
Trend trend_of(ValueSeries series, std::vector<Judgement> judgements);

/// The tables `level_changes` and `verdicts`.
Tables trend_tables(const std::vector<Trend>& trends);

}  // namespace headroom
