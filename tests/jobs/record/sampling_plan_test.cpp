#include "jobs/record/sampling_plan.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace headroom::jobs {
namespace {

constexpr LockedMemory node_with(std::int64_t cpus, std::int64_t ulimit_kib) {
  return {.page_bytes = 4096,
          .cpus = cpus,
          .shared_bytes_per_cpu = 516L * 1024,
          .process_bytes = ulimit_kib * 1024};
}

// The shared allowance is 129 pages a CPU, and each buffer takes one more than its size.
TEST(SamplingPlan, RanksShareTheAllowanceOfTheirUser) {
  EXPECT_EQ(ring_buffer_pages(node_with(64, 0), 1), 128);
  EXPECT_EQ(ring_buffer_pages(node_with(64, 0), 2), 32);
  EXPECT_EQ(ring_buffer_pages(node_with(64, 0), 7), 16);
  EXPECT_EQ(ring_buffer_pages(node_with(64, 0), 8), 8);
  EXPECT_EQ(ring_buffer_pages(node_with(64, 0), 64), 1);
}

TEST(SamplingPlan, AProcessLimitServesEveryRank) {
  EXPECT_EQ(ring_buffer_pages(node_with(64, 8192), 64), 16);  // 17 pages x 64 CPUs = 4352 kB
}

TEST(SamplingPlan, AFullNodePinsAtMostTwoGibibytes) {
  EXPECT_EQ(ring_buffer_pages(node_with(128, 1L << 21), 128), 16);
}

TEST(SamplingPlan, StacksShrinkWithTheBufferAndThenGo) {
  const auto stack_event = [](std::int64_t frequency_hz, std::int64_t buffer_bytes) {
    const Texts options = event_options(frequency_hz, buffer_bytes);
    const auto found =
        std::ranges::find_if(options, [](const auto& word) { return word.ends_with("stacks/u"); });
    return found == options.end() ? "" : *found;
  };
  EXPECT_EQ(stack_event(999, 1 << 19), "cpu-clock/freq=49,call-graph=dwarf,stack-size=8192,name=stacks/u");
  EXPECT_EQ(stack_event(10, 1 << 14), "cpu-clock/freq=1,call-graph=dwarf,stack-size=4096,name=stacks/u");
  EXPECT_EQ(stack_event(999, 1 << 12), "");
}

}  // namespace
}  // namespace headroom::jobs
