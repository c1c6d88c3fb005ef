#pragma once

#include <map>
#include <string>

#include "analysis/model/profile.hpp"

namespace headroom {

/// cycles / cycles if rewritten, and at least 1: nobody makes a rewrite that loses. Absent without a model.
double loop_speedup(const LoopCost& cost, WhatIf what_if);

/// The tables `metrics`, `speedup_curves`, `categories` and `cpu_use` of one run (docs/metrics.md).
Tables profile_metrics(const std::string& run, const Profile& profile);

}  // namespace headroom
