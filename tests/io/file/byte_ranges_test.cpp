#include "io/file/byte_ranges.hpp"

#include <gtest/gtest.h>

#include <map>
#include <random>

namespace headroom {
namespace {

struct SimulatedReading {
  std::map<std::uint64_t, std::uint64_t> end_by_begin;
  double seconds = 0;
};

SimulatedReading simulate_reading(std::uint64_t begin, std::uint64_t end, const std::vector<double>& speeds) {
  SimulatedReading reading;
  auto ranges = first_ranges(begin, end, static_cast<int>(speeds.size()));
  while (const auto duration_s = plan_round(ranges)) {
    for (std::size_t rank = 0; rank < speeds.size(); ++rank) {
      ByteRange& range = ranges[rank];
      if (range.bytes_left() == 0) continue;
      range.next += std::min(range.bytes_left(), static_cast<std::uint64_t>(*duration_s * speeds[rank]));
      range.bytes_per_s = speeds[rank];
      reading.end_by_begin[range.begin] = range.next;
    }
    reading.seconds += *duration_s;
  }
  return reading;
}

TEST(ByteRanges, EveryByteIsReadOnce) {
  std::mt19937_64 random(1);
  for (int trial = 0; trial < 200; ++trial) {
    std::vector<double> speeds(1 + random() % 9);
    for (double& speed : speeds) speed = 1e7 * static_cast<double>(1 + random() % 200);
    std::uint64_t next = 1 + random() % 100;
    const std::uint64_t end = next + (random() >> (31 + random() % 33));
    for (const auto& [begin, range_end] : simulate_reading(next, end, speeds).end_by_begin) {
      ASSERT_EQ(begin, next);
      next = range_end;
    }
    EXPECT_EQ(next, end);
  }
}

TEST(ByteRanges, NoRankWaitsForASlowerOne) {
  EXPECT_NEAR(simulate_reading(0, 8'000'000'000, {2e9, 0.5e9, 1.5e9}).seconds, 2, 0.02);
}

}  // namespace
}  // namespace headroom
