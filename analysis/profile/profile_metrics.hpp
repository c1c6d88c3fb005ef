#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/measurement.hpp"
#include "analysis/model/profile.hpp"

namespace headroom {

/// cycles / cycles if rewritten, and at least 1: nobody makes a rewrite that loses. Absent without a model.
double loop_speedup(const LoopCost& cost, WhatIf what_if);

/// The tables `metrics`, `speedup_curves`, `categories` and `cpu_use` of one run (docs/metrics.md).
/// Where the source tool's own figures differ, `info` gets the reasons as diagnostics.
Tables profile_metrics(const std::string& run, const Profile& profile, RunInfo& info);

/// Amdahl's law over many items, each of which saves a share g of the run's time.
struct SpeedupCurve {
  /// S_k = 1 / (1 - the sum of the k largest g), for k from 1 to the number of items that gain anything.
  std::vector<double> cumulated;
  double speedup = 1;
  /// The smallest k with S_k - 1 >= 0.8 (S - 1), both rounded to four decimals.
  int items_to_80_pct = 0;
};

SpeedupCurve speedup_curve(std::vector<double> gains);

}  // namespace headroom
