#pragma once

#include <filesystem>

#include "analysis/model/gpu_usage.hpp"

namespace headroom::gpu {

bool is_nsys_database(const std::filesystem::path& path);

/// Reads what `nsys export --type sqlite` writes.
void read_nsys_database(const std::filesystem::path& path, GpuCapture& capture);

/// The wall-clock time at which its session started; none if it does not tell.
std::optional<std::int64_t> nsys_start_unix_ns(const std::filesystem::path& path);

}  // namespace headroom::gpu
