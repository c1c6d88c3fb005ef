#pragma once

#include <string>
#include <vector>

#include "analysis/growth/growth_laws.hpp"

// Fits every law of a library to a few measurements, and lets each count by how well it explains them. A few
// runs rarely single out one law, so the prediction is the weighted median of all, and its range holds 80% of
// their weight.

namespace headroom {

/// How far measurements stray from their true law.
struct Scatter {
  double relative = 0;  ///< as a share of the value
  /// The degrees of freedom of that share: the fewer, the more readily a larger one is believed.
  double confidence = 1;
};
inline constexpr Scatter scatter_of_counts{0.001, 1};

inline constexpr Scatter scatter_of_times{0.1, 20};

struct GrowthMeasurements {
  Reals values;  ///< at the first rank counts of the library, which must rise
  Reals quanta;  ///< what one sample adds to each value; empty if they were not sampled
  Scatter scatter = scatter_of_counts;
  /// Where neighbour counts or caches could mimic growth: the least exponent of the last measured step at
  /// which an inexact fit counts as growth.
  double least_slope = 0;
};

enum class Trend { falls, steady, rises_slowly, grows, unclear };
std::string_view name_of(Trend trend);

struct GrowthEstimate {
  double value = 0, low = 0, high = 0;
};

struct GrowthModel {
  Trend trend = Trend::unclear;
  bool may_grow = false;  ///< it does, or the runs rise and laws that grow have a fair part of the weight
  std::string law;
  std::string steepest_term;
  double misfit_pct = absent;
  std::vector<GrowthEstimate> estimates;  ///< at the remaining rank counts of the library
};

/// Needs at least three values, one of them positive. The law is chosen by its prediction at the first of the
/// remaining rank counts, so further ones change nothing.
GrowthModel fit_growth(const LawLibrary& library, const GrowthMeasurements& measured);

}  // namespace headroom
