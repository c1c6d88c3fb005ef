#include "analysis/model/rank_endings.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(RankEndings, NameTheRankThatFailedByItself) {
  EXPECT_EQ(failures_text({{0, {0}}, {1, {}}}), "");
  EXPECT_EQ(failures_text({{0, {143}}, {1, {7}}, {2, {59, true}}, {3, {0}}}),
            "rank 1 ended with status 7; 2 other ranks got SIGTERM");
}

TEST(RankEndings, PutTheRarestStatusFirst) {
  std::map<int, RankEnding> endings;
  for (int rank = 0; rank < 64; ++rank) endings[rank] = {rank == 9 ? 139 : 1};
  EXPECT_EQ(failures_text(endings),
            "rank 9 ended with status 139; ranks 0, 1, 2 and 60 more ended with status 1");
}

TEST(RankEndings, NameAllIfNoneFailedByItself) {
  EXPECT_EQ(failures_text({{0, {143, true}}, {1, {7, true}}}),
            "rank 1 got SIGTERM and ended with status 7; rank 0 got SIGTERM and ended with status 143");
  EXPECT_EQ(failures_text({{0, {143, true}}, {1, {0}}, {2, {143, true}}}),
            "ranks 0 and 2 got SIGTERM and ended with status 143; rank 1 ended with status 0");
}

}  // namespace
}  // namespace headroom
