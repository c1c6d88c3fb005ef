#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace headroom {

struct SampledBinary {
  std::string path;
  std::string build_id;  ///< empty if the recording does not say
};

/// The files with samples, or with frames on sampled stacks. Stacks are unwound through the files that are
/// now at the recorded paths, so call this on the recording's node.
std::vector<SampledBinary> sampled_binaries(const std::filesystem::path& perf_data);

}  // namespace headroom
