#pragma once

#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// The profile of a sampled run. At least one of its files must have been read. CPU usage and the timeline
/// come from `whole_run`, which is the same run without a filter.
Profile profile_of(const SampledRun& run, const SampledRun& whole_run, const InspectedCode& code);

}  // namespace headroom
