#pragma once

#include "analysis/model/measurement.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// Decides what a recording cannot support: fills the gaps of its profile and the run's doubt, and adds the
/// diagnostics that explain them. The rest of the profile must be complete.
void judge_soundness(const InspectedCode& code, Measurement& measured);

}  // namespace headroom
