#include "analysis/growth/rows.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(GrowthRows, AmountsHaveAUnitThatSuitsThem) {
  EXPECT_EQ(growth_amount(51150, ""), "51150");
  EXPECT_EQ(growth_amount(0.00262, "s"), "2.62 ms");
  EXPECT_EQ(growth_amount(999'700, "B"), "1 MB");
  EXPECT_EQ(growth_amount(2500, "MB"), "2.5 GB");
}

TEST(GrowthRows, TheSummaryExplainsThreeFindingsAndNamesTheRest) {
  std::vector<GrowthFindingRow> rows;
  for (const char* name : {"a", "b", "c", "d"})
    rows.push_back({{.name = name}, "serious", absent, "It grew."});
  for (const char* name : {"e", "f", "g", "h"}) rows.push_back({{.name = name}, "unclear"});
  rows.push_back({{.name = "i"}, "small"});
  Tables tables;
  EXPECT_EQ(growth_summary(tables), Texts{});
  tables.add(rows);
  EXPECT_EQ(growth_summary(tables),
            (Texts{"Will not scale: a. It grew.", "Will not scale: b. It grew.",
                   "Will not scale: c. It grew.", "These will not scale either: d.",
                   "These runs cannot tell whether the following will scale: e, f, g and 1 more."}));
}

}  // namespace
}  // namespace headroom
