#pragma once

#include "analysis/model/profile.hpp"

namespace headroom {

/// For loops whose accesses the source counted path by path: the mean of the paths' scores.
void score_array_accesses(Profile& profile);

/// Functions, loops, regions and units. Their tables keep this order.
void sort_hottest_first(Profile& profile);

// These have no `run` column yet.
Table events_table(const Profile& profile);
Table threads_table(const Profile& profile);
Table compile_options_table(const Profile& profile);

}  // namespace headroom
