#include "analysis/pictures/timeline_bins.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(TimelineBins, ClipsStepsToTheRange) {
  const Steps steps{{0, 7}, {15, 8}, {15, 9}, {40, 0}};
  const TimeRange range{5, 25};
  EXPECT_EQ(binned_codes(steps_within(steps, range), range, 4), (Reals{7, 7, 9, 9}));
}

TEST(TimelineBins, ShowsNoCodeWhereItDoesNotOccur) {
  const Steps steps{{0, 1}, {4, 2}, {7, 3}, {30, 0}};
  EXPECT_EQ(binned_codes(steps, {0, 30}, 3), (Reals{1, 3, 3}));
}

TEST(TimelineBins, AveragesAmountsOverTheTimeInWhichTheyAreNotZero) {
  const Steps steps{{0, 2}, {6, 0}, {8, 6}, {10, HUGE_VAL}, {20, 0}};
  const Reals bins = binned_amounts(steps, {0, 20}, 2);
  EXPECT_DOUBLE_EQ(bins[0], 3);
  EXPECT_EQ(bins[1], 0);
}

}  // namespace
}  // namespace headroom
