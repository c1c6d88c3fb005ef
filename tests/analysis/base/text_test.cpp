#include "analysis/base/text.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(Text, SplitKeepsEmptyPartsAndWordsDoNot) {
  EXPECT_EQ(split(",a,,b", ','), (Texts{"", "a", "", "b"}));
  EXPECT_EQ(words_of(" a \t b\n"), (Texts{"a", "b"}));
  EXPECT_EQ(words_of(" "), Texts{});
}

TEST(Text, AReplacementIsNotReplacedAgain) {
  EXPECT_EQ(replaced("%a%", "%", "%%"), "%%a%%");
  EXPECT_EQ(replaced("----", "---", ""), "-");
}

TEST(Text, ABaseNameNeedsNoFolder) {
  EXPECT_EQ(base_name("/src/a.c"), "a.c");
  EXPECT_EQ(base_name("a.c"), "a.c");
}

TEST(Text, TimesAreInUtc) { EXPECT_EQ(utc_text(1'700'000'000), "2023-11-14T22:13:20Z"); }

}  // namespace
}  // namespace headroom
