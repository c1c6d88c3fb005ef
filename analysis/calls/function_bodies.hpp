#pragma once

#include <vector>

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// The sampled instructions of the inspected functions, and all instructions of the hot ones.
std::vector<FunctionBody> function_bodies(const SampledRun& run, const InspectedCode& code);

/// These have no `run` column yet. `lines` has the source lines with 0.01% of the time, and `instructions`
/// the ten hottest functions that have a listing.
Table lines_table(const Profile& profile);
Table instructions_table(const Profile& profile);

}  // namespace headroom
