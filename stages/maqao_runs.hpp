#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// The runs of a ONE View result folder in order, or the one that a folder shared/run_N holds.
std::vector<RunInput> find_maqao_runs(const std::filesystem::path& path);

/// The tables of one such run, under the id `run`.
Tables maqao_tables(const RunInput& input, const std::string& run);

}  // namespace headroom
