#pragma once

#include <vector>

#include "analysis/growth/growth_series.hpp"

namespace headroom {

struct ModelledSeries {
  GrowthSeries series;
  GrowthModel model;
};

/// The rank counts of a model's estimates.
struct GrowthTargets {
  /// The first is four times the largest run, and the second is the horizon: 64 times that run, or the
  /// largest count that was asked for. The predictions follow, in rising order.
  Integers ranks;
  static constexpr std::size_t horizon = 1;
  static constexpr std::size_t first_predicted = 2;
};

/// One row for each function, call site or memory that grows or may grow, the most serious first.
/// `computing_s` is that of a rank in the largest run.
std::vector<GrowthFindingRow> growth_findings(const std::vector<ModelledSeries>& all, const RankStudy& study,
                                              const GrowthTargets& targets, double computing_s);

}  // namespace headroom
