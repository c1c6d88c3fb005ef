#pragma once

#include "analysis/base/table.hpp"

namespace headroom {

/// A loop that gains less is within the estimate's error of gaining nothing.
inline constexpr double worthwhile_speedup = 1.15;

/// The share of a run's time that is saved if `share` of it runs `speedup` times as fast.
inline double share_saved(double share, double speedup) { return share * (1 - 1 / speedup); }

/// Amdahl's law: the speedup of a run that saves this much of its `whole` time. Absent if nothing is left.
inline double speedup_by_saving(double saved, double whole = 1) {
  return saved < whole ? whole / (whole - saved) : absent;
}

}  // namespace headroom
