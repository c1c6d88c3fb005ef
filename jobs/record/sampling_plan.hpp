#pragma once

#include <cstdint>

#include "analysis/base/table.hpp"

namespace headroom::jobs {

inline constexpr std::int64_t default_frequency_hz = 249;
inline constexpr std::int64_t full_stack_bytes = 8 << 10;

/// What decides how large perf's ring buffers may be. Each perf maps one on every CPU of the node.
struct LockedMemory {
  std::int64_t page_bytes = 0;
  std::int64_t cpus = 0;
  std::int64_t shared_bytes_per_cpu = 0;  ///< kernel.perf_event_mlock_kb: for all processes of the user
  std::int64_t process_bytes = 0;         ///< `ulimit -l`: for each process, once the shared part is spent
};

LockedMemory locked_memory();

/// The largest ring buffer, a power of two, with which all ranks of the node can start; at least 1.
std::int64_t ring_buffer_pages(const LockedMemory& memory, int ranks_on_node);

/// How much of the stack a sample copies; 0 if no useful amount fits the ring buffer.
std::int64_t stack_bytes(std::int64_t ring_buffer_bytes);

/// How many samples a second have a stack.
std::int64_t stack_frequency_hz(std::int64_t frequency_hz);

/// The options of `perf record` that say what is sampled.
Texts event_options(std::int64_t frequency_hz, std::int64_t ring_buffer_bytes);

}  // namespace headroom::jobs
