#pragma once

#include <filesystem>
#include <vector>

#include "analysis/regression/series_keys.hpp"
#include "analysis/regression/trend_tables.hpp"
#include "analysis/regression/watches.hpp"

// The work of `history`: reading series of nights, and having them judged and scanned.

namespace headroom {

struct Trends {
  std::vector<Trend> all;
  Verdict latest = Verdict::pass;  ///< the worst verdict on the latest night
};

/// These files hold no decisions, so the gate accepts each regression once it has settled.
Trends trends_in_files(const std::vector<std::filesystem::path>& paths, const WatchRequest& request,
                       Texts& warnings);

/// Of the total time, of what each series was last checked for, and of what the request adds. The verdicts
/// are those that `check` gives.
Trends trends_in_history(const std::filesystem::path& folder, const WatchRequest& request,
                         const Aspects& ignored);

}  // namespace headroom
