#include "analysis/mpi/sorting.hpp"

#include <gtest/gtest.h>

#include <random>

#include "analysis/mpi/clock_offsets.hpp"

namespace headroom {
namespace {

TEST(MergeRuns, SortsAsAStableSortDoes) {
  std::mt19937 random(1);
  for (int size = 0; size < 200; ++size) {
    std::vector<std::pair<unsigned, int>> items;
    items.reserve(size);
    for (int index = 0; index < size; ++index) items.emplace_back(random() % 20, index);
    auto expected = items;
    std::ranges::sort(expected);
    merge_runs(items, [](const auto& item) { return item.first; });
    EXPECT_EQ(items, expected);
  }
}

TEST(FirstAbove, IsTheUpperBoundFromAnyHint) {
  const std::vector<int> items{1, 1, 3, 4, 4, 4, 7, 9, 9, 12, 15};
  for (int value = 0; value <= 16; ++value) {
    for (std::size_t start = 0; start <= items.size() + 1; ++start) {
      std::size_t hint = start;
      EXPECT_EQ(first_above(items, value, std::identity(), hint),
                std::ranges::upper_bound(items, value) - items.begin());
    }
  }
}

TEST(ClockCorrection, IsLinearBetweenItsKnotsAndKeepsTheWholeDriftBeyond) {
  const ClockCorrection correction({{1000, 10}, {2000, 30}, {3000, 30}});
  EXPECT_EQ(correction(1500), 1520);
  EXPECT_EQ(correction(2500), 2530);
  EXPECT_EQ(correction(0), 0);
  EXPECT_EQ(correction(4000), 4040);
}

TEST(ClockCorrection, DropsAKnotThatNoDriftExplains) {
  const ClockCorrection correction({{1000, 0}, {2000, -1500}, {3000, 0}});
  EXPECT_EQ(correction(2000), 2000);
}

}  // namespace
}  // namespace headroom
