#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "analysis/calls/hotspot_options.hpp"
#include "analysis/model/category.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// A result folder, or exported reports. A table and a summary are one run if they are alone in a folder, or
/// if their names differ only in "hotspots" and "summary".
std::vector<RunInput> find_vtune_runs(const std::filesystem::path& path);

struct VtuneSettings {
  std::vector<CategoryRule> rules;
  HotspotOptions options;
  bool overrides_thresholds = false;  ///< those of `options` count, not the result's own
};

/// The tables of one such run, under the id `run`.
Tables vtune_tables(const RunInput& input, const std::string& run, const VtuneSettings& settings);

}  // namespace headroom
