#pragma once

#include <vector>

#include "analysis/model/options.hpp"
#include "analysis/model/profile.hpp"

namespace headroom {

/// The tables `functions`, `function_ranks`, `top_down`, `bottom_up`, `hotspots`, `calls` and `stacks`,
/// without their `run` column. Functions keep the profile's order.
std::vector<Table> call_tables(const Profile& profile, const HotspotOptions& options);

/// The same from a tree alone, such as that of a trace. Its times are in nanoseconds, and are all the time
/// that there is. `ranks` are as Profile::counted_ranks.
std::vector<Table> call_tables(CallTree tree, std::vector<int> ranks, const HotspotOptions& options);

}  // namespace headroom
