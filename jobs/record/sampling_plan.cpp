#include "jobs/record/sampling_plan.hpp"

#include <algorithm>
#include <bit>

namespace headroom::jobs {

BufferPlan plan_buffers(int ranks_on_node, std::int64_t threads_per_rank, std::size_t page_bytes) {
  constexpr std::size_t node_bytes = 8'000'000;
  const std::size_t rank_bytes = node_bytes / static_cast<std::size_t>(ranks_on_node);
  const std::size_t thread_bytes = rank_bytes / static_cast<std::size_t>(threads_per_rank);
  // A third is left for the pages of the headers, and for the idle threads that MPI starts.
  const std::size_t sample_bytes =
      std::clamp<std::size_t>(std::bit_floor(thread_bytes * 2 / 3), 32 << 10, 1 << 20);
  return {.rank_bytes = rank_bytes,
          .news_bytes = std::max(sample_bytes / 32, page_bytes),
          .sample_bytes = std::max(sample_bytes, page_bytes)};
}

std::size_t copied_stack_bytes(std::size_t buffer_bytes, std::int64_t frequency_hz) {
  constexpr std::size_t other_bytes = 512;  // of a sample
  constexpr std::int64_t waits_per_second = 20;
  const auto samples = static_cast<std::size_t>(std::max<std::int64_t>(frequency_hz / waits_per_second, 4));
  const std::size_t least = std::min<std::size_t>(buffer_bytes / 4, 8 << 10);
  return std::clamp<std::size_t>(buffer_bytes / samples, least, 32 << 10) / 8 * 8 - other_bytes;
}

}  // namespace headroom::jobs
