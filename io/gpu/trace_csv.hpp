#pragma once

#include <filesystem>

#include "analysis/model/gpu_capture.hpp"

// Tables with a row for each kernel or copy.

namespace headroom::gpu {

/// Of `nsys stats --report cuda_gpu_trace --format csv`.
void read_nsys_csv(const std::filesystem::path& path, GpuCapture& capture);

/// Of `rocprofv3 --kernel-trace` and `--memory-copy-trace`.
void read_rocprof_kernels(const std::filesystem::path& path, GpuCapture& capture);
void read_rocprof_copies(const std::filesystem::path& path, GpuCapture& capture);

}  // namespace headroom::gpu
