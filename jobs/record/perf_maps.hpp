#pragma once

#include <cstdint>
#include <ctime>
#include <filesystem>
#include <set>

namespace headroom::jobs {

/// Copies the /tmp/perf-PID.map in which each of the processes has named its generated code. Anyone may write
/// to /tmp, and an earlier process may have had the same id, so it must be a regular file of the user's own
/// that was written after `start`.
void keep_perf_maps(const std::filesystem::path& folder, const std::set<std::uint32_t>& pids, timespec start);

/// On the clock that stamps files.
timespec file_time_now();

}  // namespace headroom::jobs
