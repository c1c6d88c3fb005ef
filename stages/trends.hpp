#pragma once

#include <filesystem>
#include <vector>

#include "analysis/regression/series_keys.hpp"
#include "analysis/regression/trend_tables.hpp"

namespace headroom {

/// A table holds no decisions, so the gate accepts each regression once it has settled.
std::vector<Trend> trends_in_table(const std::filesystem::path& file, Texts& warnings);

/// The verdicts are those that `check` gives.
std::vector<Trend> trends_in_history(const std::filesystem::path& folder, const Aspects& ignored);

}  // namespace headroom
