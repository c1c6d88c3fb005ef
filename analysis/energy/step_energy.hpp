#pragma once

#include <span>
#include <string>

#include "analysis/model/job_steps.hpp"

namespace headroom {

/// The sums and means of one step over its nodes. A node counts with its figures for the whole step, and
/// without those with the integral of its periods. What was not measured on every node is absent.
struct StepEnergy {
  explicit StepEnergy(const JobStep& step);

  double edp_js() const { return energy_j * time_s; }
  double gflops_per_w() const { return gflop / energy_j; }
  /// EAR's library gives these; its node daemon alone gives only power and time.
  bool has_counters() const { return !is_absent(cpi); }

  std::int64_t nodes = 0;
  std::int64_t gpus = 0;
  bool rests_on_periods = false;
  bool lacks_gpu_flops = false;  ///< `gflop` leaves out the work of GPUs that drew power
  double time_s = 0;             ///< of the longest node
  double energy_j = 0;           ///< sum of power x time
  double gflop = 0;              ///< of CPUs and GPUs; 0 if none was counted
  double package_j = 0, dram_j = 0, gpu_j = 0;
  /// Means over the nodes.
  double node_w = 0, cpu_ghz = 0, cpi = 0, memory_gb_s = 0, mpi_pct = 0;
};

/// The steps worth comparing. That leaves out a batch step that only ran other steps, and the short steps of
/// a job that ran without EAR's library while another ran with it, such as `srun hostname`.
std::vector<const JobStep*> main_steps(std::span<const JobStep> steps);

/// "13274166.2", and the application's id too if the step has several.
std::string step_label(const JobStep& step, std::span<const JobStep> steps);

}  // namespace headroom
