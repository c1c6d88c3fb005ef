#pragma once

#include "analysis/model/measurement.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// The time of all instances if each team had shared its work evenly, and never waited: work / team size.
double ideal_ns(const RegionSums& sums);
/// What that would save.
double gain_ns(const RegionSums& sums);

/// Why the profile's regions have no time in seconds, and why they have no gain; empty if they do. Those that
/// the probe timed need no samples.
std::string_view region_time_gap(const Profile& profile);
std::string_view region_gain_gap(const Profile& profile);

/// Leaves the five with the most to gain.
void keep_top_regions(std::map<ProbedPlace, RegionSums>& regions);

/// Fills in the profile's OpenMP regions, of the run and of each rank, or their gap. They are the probe's if
/// it timed all of them in all ranks, and else estimates from the samples. It takes each rank's `top_regions`
/// out of `run`.
void add_regions(SampledRun& run, const InspectedCode& code, Profile& profile, RunInfo& info);

}  // namespace headroom
