#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/model/trace.hpp"
#include "analysis/runs/results.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// A Paraver trace, plain or in gzip, is one run.
std::vector<RunInput> find_paraver_runs(const std::filesystem::path& path);

/// Which of `inputs` all ranks should read together: those that are large, or more than one rank's share of
/// the whole. The others are dealt out whole.
std::vector<bool> traces_to_split(const std::vector<RunInput>& inputs, int rank_count);

/// `runs`, `summary` and `diagnostics`.
Tables trace_run_tables(const std::string& run, const RunEntry& entry, const Trace& trace);

}  // namespace headroom
