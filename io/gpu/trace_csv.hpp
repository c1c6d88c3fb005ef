#pragma once

#include <filesystem>

#include "io/gpu/gpu_files.hpp"

// Tables with a row for each kernel or copy.

namespace headroom::gpu {

/// One spelling for "[CUDA memcpy Host-to-Device]", "[CUDA memcpy HtoD]" and "MEMORY_COPY_HOST_TO_DEVICE".
std::string copy_direction_in(const std::string& name);
/// Whether rocprofv3 has copies in that direction that involve a GPU.
bool is_rocprof_direction(std::string_view direction);

/// Of `nsys stats --report cuda_gpu_trace --format csv`.
void read_nsys_csv(const std::filesystem::path& path, GpuCapture& capture);

/// Of `rocprofv3 --kernel-trace` and `--memory-copy-trace`, or of `rocpd convert`.
void read_rocprof_kernels(const std::filesystem::path& path, CapturesByGuid& captures);
void read_rocprof_copies(const std::filesystem::path& path, CapturesByGuid& captures);

}  // namespace headroom::gpu
