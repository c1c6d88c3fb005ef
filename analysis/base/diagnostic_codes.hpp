#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace headroom {

/// All codes of diagnostics. Users' scripts test for them, so a code keeps its name and its meaning.
inline constexpr auto diagnostic_codes = std::to_array<std::string_view>({
    // clang-format off
    // The run did not go as it should have.
    "exit_status", "failed_run", "mixed_cpus", "preempted", "separate_launches",
    // A part of the recording is lost.
    "cut_short", "damaged_probe_file", "damaged_rank_file", "damaged_recording", "damaged_side_file",
    "data_limit", "lost_probe_sums", "lost_samples", "missing_ranks", "rows_without_time", "throttled",
    "unseen_threads",
    // What the samples cover.
    "few_samples", "filtered", "frame_pointer_stacks", "gpu_wait", "guessed_ranks", "kernel_time",
    "unsampled_time",
    "no_clock_event", "no_samples", "no_switch_records", "paused", "regions_from_samples", "successive_threads",
    "timer_sampling", "truncated_stacks",
    // The part of the run that counts.
    "function_not_seen", "uneven_phases", "unseen_phase_time", "within",
    // Binaries, sources and the model of the CPU.
    "damaged_perf_map", "unused_perf_map",
    "missing_binary", "missing_symbols", "no_cycle_model", "other_core_modelled", "unread_code",
    "unreadable_debug_info", "unverified_binary", "unverified_source",
    // Another tool's profile lacks a part, or its own figure differs from ours.
    "missing_functions", "no_functions", "no_global_metrics", "no_loop_model", "no_loops", "not_by_function",
    "reported_helper_threads", "reported_loop_count", "reported_options", "threads_do_not_add_up",
    "damaged_profile", "negative_time", "no_call_paths", "no_wall_time", "summed_ranks", "unread_metric",
    "unread_profile",
    // The files of a trace.
    "communicators_skipped", "damaged_stream", "inconsistent_events", "malformed_records", "missing_metadata",
    "no_cpu_rows", "no_pcf", "records_of_unknown_threads", "records_on_foreign_cpus", "reversed_states",
    "trace_cut_off", "unfinished_stream", "unknown_events", "unlisted_cpus", "unread_pcf", "unread_row",
    "unsynchronised_clocks",
    // Efficiency factors and views.
    "cfg_cut_off", "failed_view", "idle_end", "missing_enter", "missing_events", "missing_leave",
    "no_running_state", "overlapping_states", "partial_factors", "running_in_mpi", "swapped_operands",
    // MPI calls and their waits.
    "corrected_clocks", "damaged_mpi_events", "measurement_off", "thinned_mpi_events", "unknown_mpi",
    "unmatched_messages", "unseen_mpi", "damaged_location", "open_regions", "other_locations", "unread_events",
    // Energy, GPUs and scaling models.
    "conflicting_rows", "cut_row", "energy_from_periods", "estimated_start", "gpu_empty", "gpu_not_exported",
    "gpu_other_launch", "gpu_own_clock", "gpu_unreadable", "mean_over_nodes", "one_row_for_a_step",
    "prediction", "uncounted_gpu_flops", "unmatched_energy", "unread_energy",
    // clang-format on
});

/// A code that is in the list: any other string literal does not compile.
class DiagnosticCode {
 public:
  consteval DiagnosticCode(const char* code) : code_(code) {
    if (std::ranges::find(diagnostic_codes, code) == diagnostic_codes.end())
      throw "no diagnostic has this code";
  }

  std::string text() const { return code_; }

 private:
  const char* code_;
};

}  // namespace headroom
