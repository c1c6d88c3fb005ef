#include <gtest/gtest.h>

#include "analysis/views/view_tables.hpp"

namespace headroom {
namespace {

TEST(TimelineBins, ClipStepsToTheRange) {
  const Steps steps{{0, 7}, {15, 8}, {15, 9}, {40, 0}};
  const TimeRange range{5, 25};
  EXPECT_EQ(binned_codes(steps_within(steps, range), range, 4), (Reals{7, 7, 9, 9}));
}

TEST(TimelineBins, DoNotFallInStepWithAPeriodOfTheProgram) {
  Steps steps;
  for (int period = 0; period <= 500; ++period)
    steps.insert(steps.end(), {{10.0 * period, 1}, {10.0 * period + 7, 2}});
  EXPECT_NEAR(static_cast<double>(std::ranges::count(binned_codes(steps, {0, 5000}, 500), 2)), 150, 25);
}

TEST(TimelineBins, AverageAmountsOverTheTimeInWhichTheyAreNotZero) {
  const Steps steps{{0, 0}, {2, 2}, {8, 6}, {10, HUGE_VAL}, {20, 0}};
  EXPECT_EQ(binned_amounts(steps, {0, 20}, 2), (Reals{3, 0}));
}

}  // namespace
}  // namespace headroom
