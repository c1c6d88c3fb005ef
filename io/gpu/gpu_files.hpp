#pragma once

#include <filesystem>

#include "analysis/model/gpu_capture.hpp"

namespace headroom::gpu {

enum class Format { none, nsys_sqlite, nsys_csv, rocprof_kernels, rocprof_copies };

/// By content; `none` for a file that cannot be read.
Format format_of(const std::filesystem::path& path);

/// Adds the file's operations. The kernel and the copy trace of one rocprofv3 process go into one capture.
void read_into(const std::filesystem::path& path, Format format, GpuCapture& capture);

}  // namespace headroom::gpu
