#pragma once

#include <filesystem>

#include "io/gpu/gpu_files.hpp"

// rocpd is the SQLite database that rocprofv3 writes. Each process has its own tables, whose names end in its
// guid, so that `rocpd merge` can put several into one file.

namespace headroom::gpu {

bool is_rocpd_database(const std::filesystem::path& path);

/// Reads schema 3, that of ROCm 7.
void read_rocpd_database(const std::filesystem::path& path, CapturesByGuid& captures);

}  // namespace headroom::gpu
