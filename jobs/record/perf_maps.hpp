#pragma once

#include <ctime>
#include <filesystem>
#include <string>
#include <vector>

#include "io/probe/sample_writer.hpp"

namespace headroom::jobs {

/// Keeps a perf map for each sampled process that has named its generated code, in jitdumps or in
/// /tmp/perf-PID.map. Each must be a regular file of the user's own. An earlier process may have had the same
/// id, so the map must also have been written after `start`. Returns a warning for each dump that is unused.
std::vector<std::string> keep_perf_maps(const std::filesystem::path& folder,
                                        const probe::SampleWriter& samples, timespec start);

/// On the clock that stamps files.
timespec file_time_now();

}  // namespace headroom::jobs
