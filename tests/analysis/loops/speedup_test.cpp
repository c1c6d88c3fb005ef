#include "analysis/loops/speedup.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(Speedup, FollowsAmdahlsLaw) {
  EXPECT_DOUBLE_EQ(speedup_by_saving(share_saved(0.8, 4)), 2.5);
  EXPECT_DOUBLE_EQ(speedup_by_saving(25, 100), 4.0 / 3);
}

TEST(Speedup, IsAbsentIfNoTimeIsLeftOrTheShareIsUnknown) {
  EXPECT_TRUE(is_absent(speedup_by_saving(1)));
  EXPECT_TRUE(is_absent(speedup_by_saving(share_saved(1.5, 4))));
  EXPECT_TRUE(is_absent(speedup_by_saving(share_saved(absent, 2))));
}

}  // namespace
}  // namespace headroom
