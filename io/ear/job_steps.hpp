#pragma once

#include <array>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/energy.hpp"

// The steps of a job as EAR's files give them, put together from files of all kinds.

namespace headroom::ear {

/// The means of one node over some time. A value is absent if its file has no such column; 0 often stands for
/// "not measured" too.
struct Signature {
  /// Places in `node`, and EAR's event types. Those without a name are counts that only views show.
  enum NodeMetric : std::size_t {
    cpu_khz = 0,
    seconds = 3,  ///< of the whole step, or in a period of one iteration
    cpi = 4,
    memory_gb_s = 6,
    mpi_pct = 8,
    node_w = 9,  ///< with its CPUs, memory and GPUs
    dram_w = 10,
    package_w = 11,
    cpu_gflops = 14,
    node_metric_count = 26,
  };
  enum GpuMetric : std::size_t { gpu_w = 0, gpu_gflops = 5, gpu_metric_count = 18 };

  std::array<double, node_metric_count> node;
  std::map<int, std::array<double, gpu_metric_count>> gpus;  ///< those that drew power, from 0

  Signature() { node.fill(absent); }
  double sum_over_gpus(GpuMetric metric) const {
    double sum = 0;
    for (const auto& [index, gpu] : gpus) sum += is_absent(gpu[metric]) ? 0 : gpu[metric];
    return sum;
  }
};

/// Times count from the start of the step.
struct MeasuredPeriod {
  double begin_s = 0;
  double end_s = 0;
  Signature signature;
};

struct MeasuredNode {
  std::optional<Signature> whole_step;
  std::int64_t stands_for = 1;          ///< how many nodes `whole_step` is the mean of
  std::vector<MeasuredPeriod> periods;  ///< in order, without gaps
};

struct JobStep {
  StepId id;
  std::string name;
  std::string policy;
  double start_unix_s = absent;
  double end_unix_s = absent;
  double reported_energy_j = absent;
  bool has_gpu_columns = false;
  std::map<std::string, MeasuredNode> nodes;
  Diagnostics diagnostics;
};

/// `path` itself if it is one of EAR's files, or those directly in it if it is a folder. In the order of
/// names.
std::vector<std::filesystem::path> files_at(const std::filesystem::path& path);

/// The steps that the files describe between them, in rising order. Fails if there is none.
std::vector<JobStep> read_job_steps(const std::vector<std::filesystem::path>& files);

}  // namespace headroom::ear
