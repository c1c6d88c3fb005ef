#pragma once

#include <array>
#include <cstdint>
#include <string_view>

// Finds the OpenMP runtime that a call would have reached without the probe. That is the one that the program
// is linked with, if any; but each library that is opened later, as by Python, may bring a copy of its own.

namespace headroom::probe {

inline constexpr auto runtime_entries = std::to_array<std::string_view>({
    "omp_init_lock",
    "omp_init_lock_",
    "omp_get_num_devices",
    "omp_get_thread_num",
    "omp_get_num_threads",
    "GOMP_parallel",
    "GOMP_parallel_reductions",
    "GOMP_parallel_sections",
    "GOMP_parallel_loop_static",
    "GOMP_parallel_loop_dynamic",
    "GOMP_parallel_loop_guided",
    "GOMP_parallel_loop_runtime",
    "GOMP_parallel_loop_nonmonotonic_dynamic",
    "GOMP_parallel_loop_nonmonotonic_guided",
    "GOMP_parallel_loop_nonmonotonic_runtime",
    "GOMP_parallel_loop_maybe_nonmonotonic_runtime",
    "GOMP_barrier",
    "GOMP_barrier_cancel",
    "GOMP_loop_end",
    "GOMP_loop_end_cancel",
    "GOMP_sections_end",
    "GOMP_sections_end_cancel",
    "GOMP_task",
    "GOMP_taskloop",
    "GOMP_taskloop_ull",
    "GOMP_taskwait",
    "GOMP_taskgroup_end",
    "GOMP_parallel_start",
    "GOMP_parallel_sections_start",
    "GOMP_parallel_loop_static_start",
    "GOMP_parallel_loop_dynamic_start",
    "GOMP_parallel_loop_guided_start",
    "GOMP_parallel_loop_runtime_start",
    "GOMP_parallel_end",
    "GOMP_single_copy_start",
    "GOMP_single_copy_end",
    "GOMP_workshare_task_reduction_unregister",
    "GOMP_taskwait_depend",
    "GOMP_target_ext",
    "GOMP_target_update_ext",
    "GOMP_target_enter_exit_data",
    "GOMP_critical_start",
    "GOMP_critical_name_start",
    "GOMP_atomic_start",
    "GOMP_ordered_start",
    "GOMP_loop_ordered_static_next",
    "GOMP_loop_ordered_dynamic_next",
    "GOMP_loop_ordered_guided_next",
    "GOMP_loop_ordered_runtime_next",
    "GOMP_loop_ull_ordered_static_next",
    "GOMP_loop_ull_ordered_dynamic_next",
    "GOMP_loop_ull_ordered_guided_next",
    "GOMP_loop_ull_ordered_runtime_next",
    "GOMP_doacross_wait",
    "GOMP_doacross_ull_wait",
    "omp_set_lock",
    "omp_test_lock",
    "omp_set_lock_",
    "omp_test_lock_",
    "omp_set_nest_lock",
    "omp_test_nest_lock",
    "omp_set_nest_lock_",
    "omp_test_nest_lock_",
    "__kmpc_fork_call",
    "__kmpc_doacross_init",
    "__kmpc_doacross_wait",
    "__kmpc_dispatch_init_4",
    "__kmpc_dispatch_init_4u",
    "__kmpc_dispatch_init_8",
    "__kmpc_dispatch_init_8u",
    "__kmpc_dispatch_fini_4",
    "__kmpc_dispatch_fini_4u",
    "__kmpc_dispatch_fini_8",
    "__kmpc_dispatch_fini_8u",
});

consteval std::size_t entry(std::string_view name) {
  std::size_t index = 0;
  while (runtime_entries[index] != name) ++index;
  return index;
}

/// Parallel to runtime_entries; null where the runtime lacks one.
using Entries = std::array<void*, runtime_entries.size()>;

/// All arguments are integers or pointers, so one signature with the most of them passes on any.
using Word = std::uintptr_t;

Word call_entry(const Entries& entries, std::size_t index, auto... arguments) {
  return entries[index] ? reinterpret_cast<Word (*)(decltype(arguments)...)>(entries[index])(arguments...)
                        : 0;
}

/// A runtime, and the addresses of a binary that uses it.
struct RuntimeScope {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  const Entries* entries = nullptr;

  bool holds(std::uint64_t address) const { return address >= begin && address < end; }
  bool operator==(const RuntimeScope&) const = default;
};

void look_up_linked_runtime();

/// The runtime in which the code at an address finds an entry; it has entries, though they may all be null.
RuntimeScope runtime_of(std::uint64_t address, std::size_t wanted_entry);

/// The runtime of the region whose body the thread last began. It spares the team the loader's locks, which
/// the leader holds if a library's constructor runs the region.
inline constinit thread_local RuntimeScope team_runtime;

}  // namespace headroom::probe
