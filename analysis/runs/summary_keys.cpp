#include "analysis/runs/results.hpp"

namespace headroom {
namespace {

constexpr SummaryKey summary_rows[] = {
    {"experiment_name", "Experiment name"},
    {"configuration", "Configuration"},
    {"application", "Application"},
    {"job_name", "Job name"},
    {"job_step", "Job and step"},
    {"energy_policy", "Energy policy"},
    {"timestamp", "Timestamp"},
    {"experiment_type", "Experiment type"},
    {"scaling", "Kind of scaling"},
    {"machine", "Machine"},
    {"architecture", "Architecture"},
    {"micro_architecture", "Micro-architecture"},
    {"model_name", "Model name"},
    {"cache_size", "Cache size"},
    {"cores", "Number of cores"},
    {"looms", "Looms"},
    {"logical_cpus", "Logical CPUs"},
    {"max_frequency", "Maximal frequency"},
    {"os_version", "OS version"},
    {"analysis_architecture", "Architecture used in static analysis"},
    {"analysis_micro_architecture", "Micro-architecture used in static analysis"},
    {"vector_target", "Target of the vector speedups"},
    {"compilation_options", "Compilation options"},
    {"build_id", "Build-id of the program"},
    {"processes", "Processes observed"},
    {"threads", "Working threads observed"},
    {"helper_threads", "Idle helper threads"},
    {"affinity", "CPU affinity of the first rank"},
    {"environment", "Environment"},
    {"frequency_driver", "Frequency driver"},
    {"frequency_governor", "Frequency governor"},
    {"huge_pages", "Huge pages"},
    {"hyperthreading", "Hyperthreading"},
    {"sockets", "Number of sockets"},
    {"cores_per_socket", "Cores per socket"},
    {"sampler", "Sampler"},
    {"why_no_perf", "Why not perf"},
    {"sampled_event", "Sampled event"},
    {"sampling_frequency", "Sampling frequency"},
    {"call_stacks", "Call stacks"},
    {"attribution", "Attribution modes"},
    {"filter", "Filter"},
    {"perf_version", "perf version"},
    {"headroom_version", "Recorded by headroom"},
    {"spin_and_overhead", "Spin and overhead time"},
    {"gpu_time_pct", "GPU time, of the total time"},
    {"data_limit", "Data limit"},
    {"measured_by", "Measured by"},
    {"analysed_by", "Analysed by headroom"},
    {"comments", "Comments"},
};

}  // namespace

std::span<const SummaryKey> summary_keys() { return summary_rows; }

}  // namespace headroom
