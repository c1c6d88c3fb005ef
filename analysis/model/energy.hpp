#pragma once

#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/diagnostics.hpp"
#include "analysis/base/table.hpp"

// What an energy monitor measured on the nodes of a batch job's steps.

namespace headroom {

struct StepId {
  /// Slurm's numbers for the batch script, and for an interactive or external shell. They cover the others.
  static constexpr std::int64_t first_covering_step = 4294967290, batch_step = 4294967291;
  static constexpr std::int64_t unknown = -1;

  std::int64_t job = unknown;
  std::int64_t step = 0;
  std::int64_t app = 0;  ///< tells the programs of one step apart

  bool covers_other_steps() const { return step >= first_covering_step; }
  auto operator<=>(const StepId&) const = default;
};

/// The mean power of a node, and of its parts. Times count from the start of the step.
struct PowerPeriod {
  double begin_s = 0, end_s = 0;
  double node_w = absent, package_w = absent, dram_w = absent, gpu_w = 0;
};

/// The means of one node over a step. What was not measured is absent.
struct MeteredNode {
  std::int64_t stands_for = 1;    ///< how many nodes these are the means of
  bool rests_on_periods = false;  ///< the time after the last period is left out
  double seconds = absent;
  double node_w = absent;  ///< with its CPUs, memory and GPUs
  double package_w = absent, dram_w = absent;
  std::int64_t gpus = 0;  ///< that drew power
  double gpu_w = 0;
  double cpu_gflops = absent, gpu_gflops = 0;
  double cpu_khz = absent, cpi = absent, memory_gb_s = absent, mpi_pct = absent;
  std::vector<PowerPeriod> periods;  ///< in order, without gaps
};

struct MeteredStep {
  StepId id;
  std::string name;
  std::string policy;
  double reported_energy_j = absent;
  std::vector<MeteredNode> nodes;
};

struct Energy {
  std::optional<MeteredStep> step;      ///< the one that the run is
  std::string gap;                      ///< why there is none, if that is no fault
  std::vector<MeteredStep> side_steps;  ///< listed with the run, and no part of its figures
  Diagnostics diagnostics;
};

}  // namespace headroom
