#include "jobs/record/sampling_plan.hpp"

#include <gtest/gtest.h>

namespace headroom::jobs {
namespace {

TEST(SamplingPlan, ANodeOfUpTo128ThreadsLocksUnder8Megabytes) {
  constexpr std::size_t page = 4096;
  for (int ranks = 1; ranks <= 128; ++ranks) {
    for (int threads = 1; ranks * threads <= 128; ++threads) {
      const BufferPlan plan = plan_buffers(ranks, threads, page);
      const std::size_t thread_bytes = plan.news_bytes + plan.sample_bytes + 2 * page;
      EXPECT_LE(thread_bytes * static_cast<std::size_t>(ranks * threads), 8'000'000U)
          << ranks << 'x' << threads;
    }
  }
}

TEST(SamplingPlan, ABufferHoldsSeveralStacks) {
  for (std::size_t bytes = 8 << 10; bytes <= 1 << 20; bytes *= 2) {
    for (const std::int64_t frequency_hz : {1, 249, 9999}) {
      const std::size_t stack = copied_stack_bytes(bytes, frequency_hz);
      EXPECT_TRUE(stack % 8 == 0 && stack >= 1024 && 4 * stack < bytes) << bytes << ' ' << frequency_hz;
    }
  }
  EXPECT_GT(copied_stack_bytes(1 << 20, default_frequency_hz), 30'000U);
}

}  // namespace
}  // namespace headroom::jobs
