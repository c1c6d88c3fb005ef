#pragma once

#include <string>

#include "analysis/calls/hotspot_options.hpp"
#include "analysis/model/profile.hpp"
#include "analysis/runs/results.hpp"

namespace headroom {

/// All tables of one run (docs/store.md). `entry` gives its name, source and path. Rows come hottest first.
Tables profile_tables(const std::string& run, RunEntry entry, Profile profile,
                      const HotspotOptions& options = {});

}  // namespace headroom
