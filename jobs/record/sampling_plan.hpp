#pragma once

#include <cstdint>

namespace headroom::jobs {

inline constexpr std::int64_t default_frequency_hz = 249;

/// The ring buffers of a rank that perf events sample. Each thread has a small one for its mappings and the
/// threads that it starts, and one for its samples. The kernel locks them, and a page more for each.
struct BufferPlan {
  std::size_t rank_bytes = 0;  ///< beyond this, a thread gets no buffer for samples until it proves busy
  std::size_t news_bytes = 0;
  std::size_t sample_bytes = 0;
};

/// The ranks of a node share 8 MB, unless their busy threads need more: about 44 kB each.
BufferPlan plan_buffers(int ranks_on_node, std::int64_t threads_per_rank, std::size_t page_bytes);

/// How much of the stack a sample copies, so that the buffer lasts while the recorder waits for a CPU.
std::size_t copied_stack_bytes(std::size_t buffer_bytes, std::int64_t frequency_hz);

}  // namespace headroom::jobs
