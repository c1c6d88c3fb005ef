#pragma once

#include <string>

#include "analysis/base/table.hpp"
#include "analysis/model/measurement.hpp"

namespace headroom {

/// Says what a recording leaves out, and takes away the total time if the samples cannot support it.
void judge_phase(const SampledRun& run, const Profile& profile, RunInfo& info);

/// Throws an InputError unless the runs' times are all within the same function, which some run has. If
/// `function` is not empty, it must be that one.
void check_runs_share_phase(const Tables& runs, const std::string& function);

}  // namespace headroom
