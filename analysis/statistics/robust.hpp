#pragma once

#include <span>

#include "analysis/base/table.hpp"

// Estimates that a few wild values cannot move. Each is absent for an empty sample.

namespace headroom {

double median(std::span<const double> values);

/// The standard deviation that normal data with this median absolute deviation from 0 would have.
double robust_deviation(std::span<const double> deviations);

/// The Hodges-Lehmann shift: the median of all differences `after - before`. Unlike a difference of medians,
/// it stays put when the values alternate between two modes.
double median_shift(std::span<const double> before, std::span<const double> after);

Reals sorted(std::span<const double> values);

}  // namespace headroom
