#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/gpu/gpu_files.hpp"

namespace headroom {

/// The files of one capture, or of several that ROCm has put together.
struct GpuSession {
  std::string name;
  gpu::Files files;

  const std::filesystem::path& path() const { return files.front().first; }
  gpu::Format format() const { return files.front().second; }
};

struct GpuSessions {
  std::vector<GpuSession> sessions;               ///< databases first, and then by name
  std::vector<std::filesystem::path> unexported;  ///< Nsight's own reports, which only Nsight reads
};

/// Those that a file is, or that lie in a folder and `depth` levels of folders under it.
GpuSessions find_gpu_sessions(const std::filesystem::path& path, int depth);

}  // namespace headroom
