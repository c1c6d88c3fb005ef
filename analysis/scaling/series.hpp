#pragma once

#include <string>
#include <vector>

#include "analysis/base/table.hpp"

// Plain series of measurements, as users bring them in tables of their own.

namespace headroom {

/// `strong`: the total work is fixed. `weak`: the work per resource is.
enum class ScalingKind { strong, weak };

/// The ranges within which the fits neither overflow nor predict zero. An absent value is outside them.
inline bool is_plausible_resources(double resources) { return resources >= 1 && resources <= 1e12; }
inline bool is_plausible_seconds(double seconds) { return seconds >= 1e-30 && seconds <= 1e30; }

/// Both are plausible.
struct Timing {
  double resources = 0;
  double seconds = 0;
};

/// Timings in any order; those with equal resources are repetitions.
struct TimingSeries {
  std::string name;
  ScalingKind kind = ScalingKind::strong;
  std::vector<Timing> timings;
  bool is_part = false;  ///< of a program's time; it may well grow while the whole falls
  /// The most resources that are known to fit on one node.
  double one_node_resources = absent;
};

}  // namespace headroom
