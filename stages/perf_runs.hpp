#pragma once

#include <filesystem>
#include <vector>

#include "stages/run_input.hpp"

namespace headroom {

/// A perf.data file or directory is one run. In a folder, files whose names differ only in "rank<R>" form a
/// run, and every other file is a run of its own; if no name has a rank, all files are taken for the ranks of
/// one run, which their times must then bear out.
std::vector<RunInput> find_perf_runs(const std::filesystem::path& path);

}  // namespace headroom
