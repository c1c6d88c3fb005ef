#pragma once

#include "analysis/model/measurement.hpp"
#include "analysis/model/options.hpp"

namespace headroom {

/// `regions` and, where the profile has their content, `barriers`, `openmp_ranks`, `rank_regions`,
/// `region_usage` and `region_durations`; without their `run` column. They keep the order of the regions.
std::vector<Table> region_tables(const Profile& profile, const RunInfo& info, const HotspotOptions& options);

}  // namespace headroom
