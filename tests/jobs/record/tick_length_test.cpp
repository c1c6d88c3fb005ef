#include "jobs/record/tick_length.hpp"

#include <gtest/gtest.h>

#include <thread>

#include "jobs/probe/shared_memory.hpp"

namespace headroom::jobs {
namespace {

TEST(TickLength, ScalesTheTicksOfYearsWithoutOverflow) {
  EXPECT_EQ(probe::ns_of_ticks(std::uint64_t{1} << 60, std::uint64_t{3} << 30), std::uint64_t{3} << 58);
}

TEST(TickLength, KeepsPaceWithTheKernelsClock) {
  const std::uint64_t length = measure_tick_length();
  if (length == 0) GTEST_SKIP() << "the kernel does not keep time by the time-stamp counter";
  // The clock is read on both sides of each tick count, so that an interruption only widens the range.
  const std::array begin{probe::now_ns(), probe::ticks(), probe::now_ns()};
  std::this_thread::sleep_for(std::chrono::milliseconds(50));
  const std::array end{probe::now_ns(), probe::ticks(), probe::now_ns()};
  const std::uint64_t taken_ns = probe::ns_of_ticks(end[1] - begin[1], length);
  EXPECT_GT(taken_ns, (end[0] - begin[2]) * 999 / 1000);
  EXPECT_LT(taken_ns, (end[2] - begin[0]) * 1001 / 1000);
}

}  // namespace
}  // namespace headroom::jobs
