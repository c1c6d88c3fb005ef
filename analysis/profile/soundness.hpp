#pragma once

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// Decides what the recording cannot support: fills the profile's gaps and doubt, and adds the diagnostics
/// that explain them. The rest of the profile must be complete.
void judge_soundness(const SampledRun& run, const InspectedCode& code, Profile& profile);

}  // namespace headroom
