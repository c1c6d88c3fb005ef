#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/gpu/gpu_files.hpp"

namespace headroom::gpu {

/// The files of one capture, or of several that ROCm has put together.
struct Session {
  std::string name;
  Files files;

  const std::filesystem::path& path() const { return files.front().first; }
  Format format() const { return files.front().second; }
};

struct Sessions {
  std::vector<Session> sessions;                  ///< databases first, and then by name
  std::vector<std::filesystem::path> unexported;  ///< Nsight's own reports, which only Nsight reads
};

/// Those that a file is, or that lie in a folder and `depth` levels of folders under it.
Sessions find_sessions(const std::filesystem::path& path, int depth);

}  // namespace headroom::gpu
