#pragma once

#include "analysis/base/table.hpp"

// The tables of energy and power. rows.cpp describes the columns.

namespace headroom {

struct EnergyRow {
  std::string run;
  std::int64_t job = 0, step = 0, nodes = 0;
  double time_s = absent, energy_j = absent, edp_js = absent, gflops_per_w = absent;
  std::string role;
  std::int64_t app = 0;
  std::string name, policy;
  std::int64_t gpus = 0;
  double package_j = absent, dram_j = absent, gpu_j = absent, node_w = absent, cpu_ghz = absent;
  double cpi = absent, memory_gb_s = absent, mpi_pct = absent;
  static const Schema schema;
};

struct PowerRow {
  std::string run;
  double begin_s = absent, end_s = absent, node_w = absent, package_w = absent, dram_w = absent;
  double gpu_w = absent;
  static const Schema schema;
};

struct EnergyRankingRow {
  std::string measure, run;
  double value = absent, lead_pct = absent;
  static const Schema schema;
};

}  // namespace headroom
