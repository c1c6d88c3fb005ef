#pragma once

#include <span>

#include "analysis/estimates/sample_replay.hpp"

namespace headroom::estimates {

/// The iterations of one instance of a loop. Where they vary, it is the mean over instances,
/// weighted by their duration.
struct Trips {
  double count = absent;
  bool varies = false;

  void serialize(auto& archive) { archive(count, varies); }
};

/// Exact where a sample shows both the first value of a counter and its bound. With only one of them, samples
/// fall evenly over the iterations, so the furthest of ten or more tells the count. Otherwise absent.
Trips count_trips(std::span<const ReplayedSample> replays);

}  // namespace headroom::estimates
