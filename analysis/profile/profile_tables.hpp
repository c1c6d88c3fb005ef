#pragma once

#include <string>

#include "analysis/model/measurement.hpp"
#include "analysis/model/options.hpp"

namespace headroom {

/// The tables of a profile (docs/store.md). Rows come hottest first.
Tables profile_tables(const std::string& run, Profile& profile, RunInfo& info, const HotspotOptions& options);

}  // namespace headroom
