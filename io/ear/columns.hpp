#pragma once

#include <array>
#include <string_view>

#include "io/ear/job_steps.hpp"

// EAR's metrics, under the names of all its releases.

namespace headroom::ear {

struct Metric {
  std::string_view label;     ///< of its event type in a converted trace
  std::string_view headings;  ///< in lower case, separated by commas; the first that a file has is taken
  bool is_count = false;
};

inline constexpr std::array<Metric, Signature::node_metric_count> node_metrics{{
    {"AVG_CPUFREQ_KHZ", "avg_cpufreq_khz,avg.cpufreq,avg.freq"},
    {"AVG_IMCFREQ_KHZ", "avg_imcfreq_khz,avg.imcfreq"},
    {"DEF_FREQ_KHZ", "def_freq_khz,def.freq"},
    {"ITER_TIME_SEC", "iter_time_sec,time_sec,time,time(s)"},
    {"CPI", "cpi"},
    {"TPI", "tpi"},
    {"MEM_GBS", "mem_gbs,gbs"},
    {"IO_MBS", "io_mbs,io(mbs)"},
    {"PERC_MPI", "perc_mpi,p.mpi,mpi%"},
    {"DC_NODE_POWER_W", "dc_node_power_w,dc-node-power,power(watts),power(w)"},
    {"DRAM_POWER_W", "dram_power_w,dram-power"},
    {"PCK_POWER_W", "pck_power_w,pck-power"},
    {"CYCLES", "cycles", true},
    {"INSTRUCTIONS", "instructions", true},
    {"GFLOPS", "gflops,cpu-gflops,cpu_gflops"},
    {"L1_MISSES", "l1_misses", true},
    {"L2_MISSES", "l2_misses", true},
    {"L3_MISSES", "l3_misses", true},
    {"SPOPS_SINGLE", "spops_single,sp_single", true},
    {"SPOPS_128", "spops_128,sp_128", true},
    {"SPOPS_256", "spops_256,sp_256", true},
    {"SPOPS_512", "spops_512,sp_512", true},
    {"DPOPS_SINGLE", "dpops_single,dp_single", true},
    {"DPOPS_128", "dpops_128,dp_128", true},
    {"DPOPS_256", "dpops_256,dp_256", true},
    {"DPOPS_512", "dpops_512,dp_512", true},
}};

/// Their headings follow "gpuN_".
inline constexpr std::array<Metric, Signature::gpu_metric_count> gpu_metrics{{
    {"gpu_power", "power_w,power"},
    {"gpu_freq", "freq_khz,freq"},
    {"gpu_mem_freq", "mem_freq_khz,mem_freq"},
    {"gpu_util", "util_perc,util"},
    {"gpu_mem_util", "mem_util_perc,mem_util"},
    {"gpu_gflops", "gflops"},
    {"dcgm_gr_engine_active", "gr_engine_active"},
    {"dcgm_sm_active", "sm_active"},
    {"dcgm_sm_occupancy", "sm_occupancy"},
    {"dcgm_pipe_tensor_active", "tensor_active"},
    {"dcgm_pipe_fp64_active", "fp64_active"},
    {"dcgm_pipe_fp32_active", "fp32_active"},
    {"dcgm_pipe_fp16_active", "fp16_active"},
    {"dcgm_dram_active", "dram_active"},
    {"dcgm_nvlink_tx_bytes", "nvlink_tx_bytes", true},
    {"dcgm_nvlink_rx_bytes", "nvlink_rx_bytes", true},
    {"dcgm_pcie_tx_bytes", "pcie_tx_bytes", true},
    {"dcgm_pcie_rx_bytes", "pcie_rx_bytes", true},
}};

}  // namespace headroom::ear
