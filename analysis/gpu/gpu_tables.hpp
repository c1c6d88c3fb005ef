#pragma once

#include <string>
#include <vector>

#include "analysis/gpu/gpu_usage.hpp"
#include "analysis/verdict/finding.hpp"

namespace headroom {

/// The run that GPU captures belong to.
struct GpuRun {
  std::string id;
  std::string doubt;
  double elapsed_s = absent;  ///< absent too if some capture is of another launch
  bool has_all_captures = true;
};

/// `gpus`, `gpu_kernels`, `gpu_copies`, and the GPUs' rows of `metrics`, `timeline` and `intervals`.
/// `usage` has a track.
Tables gpu_tables(const GpuUsage& usage, const GpuRun& run);

std::vector<Finding> gpu_findings(const Tables& tables);

}  // namespace headroom
