#pragma once

#include <vector>

#include "analysis/regression/gate.hpp"
#include "analysis/regression/level_changes.hpp"
#include "analysis/scaling/series.hpp"

namespace headroom {

/// A series in time order, with what the gate said of each value, and what hindsight shows.
struct Trend {
  ValueSeries series;
  std::vector<Judgement> judgements;
  std::vector<LevelChange> changes;
  // Empty unless the series comes from a history folder.
  Texts nights;  ///< of each value
  Texts causes;  ///< of each change
};

/// The tables `level_changes` and `verdicts`.
Tables trend_tables(const std::vector<Trend>& trends);

}  // namespace headroom
