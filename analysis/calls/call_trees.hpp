#pragma once

#include <vector>

#include "analysis/calls/attribution.hpp"

namespace headroom {

/// The tables `top_down`, `bottom_up`, `hotspots`, `calls` and `stacks`, without their `run` column.
std::vector<Table> call_tree_tables(const Profile& profile, const AttributedStacks& attributed);

}  // namespace headroom
