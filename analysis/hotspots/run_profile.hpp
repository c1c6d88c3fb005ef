#pragma once

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// The profile of a sampled run. At least one of its files must have been read.
Profile profile_of(const SampledRun& run, const InspectedCode& code);

}  // namespace headroom
