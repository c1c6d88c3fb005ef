#pragma once

#include <span>
#include <string>

#include "analysis/estimates/traffic.hpp"

namespace headroom::estimates {

enum class Bound { core, branches, short_trips, calls, bandwidth, latency };

/// Why a range is wider than usual.
enum class Doubt {
  no_registers,
  no_calibration,
  branch_prediction,
  overlap,
  gathers,
  math_library,
  large_body
};

/// One iteration of the recorded machine loop, as it is and as it could be.
struct Estimate {
  double speedup = absent;
  double low = absent;
  double high = absent;
  std::vector<Doubt> doubts;

  Bound bound = Bound::core;
  CoreLimit limit = CoreLimit::issue_width;  ///< if it is the core
  Traffic traffic;
  double core_ns = absent;         ///< with its data in L1
  double better_core_ns = absent;  ///< the same once it is vectorised, or else recompiled
  double modelled_ns = absent;
  double measured_ns = absent;
};

/// The estimates of a run's loops, which share its caches. A loop without modelled cycles gets none.
std::vector<Estimate> estimate_loops(std::span<const LoopModel* const> loops, const NodeSpeeds& node);

}  // namespace headroom::estimates
