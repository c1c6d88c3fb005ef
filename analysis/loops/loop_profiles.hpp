#pragma once

#include <string>

#include "analysis/model/profile.hpp"

namespace headroom {

/// The table `loop_profiles` of one run: histograms of its loops by coverage, path count and trip count.
Table loop_profiles(const std::string& run, const Profile& profile);

}  // namespace headroom
