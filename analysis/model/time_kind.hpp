#pragma once

#include <array>
#include <cstddef>
#include <string_view>

namespace headroom {

/// What a working thread spends wall time on. `memory` and `string` are user-mode time in the library
/// functions of those categories, and `kernel` is what is known neither as a system call nor as a page fault.
enum class TimeKind {
  compute,
  memory,
  string,
  kernel,
  system_calls,
  page_faults,
  mpi,
  openmp,
  gpu,
  io,
  locks,
  sleep,
  preempted,
  idle,
  paused,
  unknown
};
inline constexpr auto time_kind_names = std::to_array<std::string_view>(
    {"compute", "memory", "string", "kernel", "system_calls", "page_faults", "mpi", "openmp", "gpu", "io",
     "locks", "sleep", "preempted", "idle", "paused", "unknown"});

using KindTimes = std::array<double, time_kind_names.size()>;

constexpr std::size_t index_of(TimeKind kind) { return static_cast<std::size_t>(kind); }

/// The kind that stands for this one in the table `wall_time`.
constexpr TimeKind coarse_kind(TimeKind kind) {
  return kind < TimeKind::kernel ? TimeKind::compute : kind < TimeKind::mpi ? TimeKind::kernel : kind;
}

/// Blocked in this way, a thread waits for the world outside rather than for other threads of the program.
constexpr bool is_stall(TimeKind kind) { return kind == TimeKind::io || kind == TimeKind::sleep; }

}  // namespace headroom
