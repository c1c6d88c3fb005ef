#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// The runs of an earlier store.
std::vector<RunInput> find_stored_runs(const std::filesystem::path& path);

/// The tables that one run of `store` would have on its own, under the id `run` and the input's name.
Tables take_over_run(const Tables& store, const RunInput& input, const std::string& run);

}  // namespace headroom
