#pragma once

#include <vector>

#include "analysis/model/measurement.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// Gives a recording its ranks and total time, and a profile with its threads and pauses. At least one of its
/// files must have been read.
void start_profile(Measurement& measured);

/// The time of user code by compilation unit.
std::vector<UnitProfile> sampled_units(const SampledRun& run, const InspectedCode& code);

/// Such as "MPI + OpenMP", or "sequential".
std::string experiment_type(const Profile& profile, const System& system);

/// Fills in the run's start and summary, once the profile has its functions, units and regions.
void describe_recording(Measurement& measured);

/// Decides what a recording cannot support: fills the gaps of its profile and the run's doubt, and adds the
/// diagnostics that explain them. The rest of the profile must be complete.
void judge_soundness(const InspectedCode& code, Measurement& measured);

}  // namespace headroom
