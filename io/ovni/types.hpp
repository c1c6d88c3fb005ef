#pragma once

#include <optional>

#include "analysis/model/cpu_trace.hpp"

// The event types of ovni's Paraver traces. They were renumbered for release 1.0, and their labels have
// changed since, so a cfg of one time finds nothing in a trace of another without this list.

namespace headroom::ovni {

/// The numbers from release 1.0 on.
namespace type {
inline constexpr EventType pid = 1, tid = 2, running_threads = 3, thread_state = 4, thread_cpu = 6, flush = 7;
inline constexpr EventType nosv_task = 10, nosv_task_type = 11, nosv_app = 12, nosv_subsystem = 13,
                           nosv_rank = 14, nosv_body = 15, nosv_idle = 16;
inline constexpr EventType tampi_subsystem = 20, mpi_function = 25, nodes_subsystem = 30;
inline constexpr EventType nanos6_task = 35, nanos6_task_type = 36, nanos6_subsystem = 37, nanos6_rank = 38,
                           nanos6_thread = 39, nanos6_idle = 40;
inline constexpr EventType context_switch = 45;
inline constexpr EventType openmp_subsystem = 50, openmp_label = 51, openmp_task = 52;
inline constexpr EventType first_mark = 100, first_counter = 200, limit = 300;
}  // namespace type

/// Values of the idle types.
inline constexpr std::int64_t progressing = 100, resting = 101, absorbing_noise = 102;
/// What traces from before 1.0 show for a CPU that runs several threads.
inline constexpr std::int64_t several_threads = 777;

/// Lets the cfgs of all releases find their types in a trace with these labels.
void add_type_aliases(TraceLabels& labels);

/// What the rows of a raw or emulated trace show, if they are CPUs. Needs only its header.
std::optional<CpuTrace> as_cpu_trace(const std::shared_ptr<Trace>& trace);

}  // namespace headroom::ovni
