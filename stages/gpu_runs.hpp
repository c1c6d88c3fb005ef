#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "stages/run_input.hpp"

namespace headroom {

inline constexpr std::string_view gpu_format = "gpu";

/// A GPU profiler's file, or a folder of them with no other run in it, is a run of its own.
std::vector<RunInput> find_gpu_runs(const std::filesystem::path& path);
/// It has as many ranks as the files have processes.
Tables gpu_run_tables(const RunInput& input, const std::string& id);

/// Adds to the tables of a run of another format what the GPU profilers' files in its folder hold.
void add_gpu_work(const RunInput& input, const std::string& id, Tables& tables);

}  // namespace headroom
