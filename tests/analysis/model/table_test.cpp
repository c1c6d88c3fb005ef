#include "analysis/model/table.hpp"

#include <gtest/gtest.h>

namespace headroom {
namespace {

TEST(Table, AppendPairsColumnsByNameAndLeavesTheRestAbsent) {
  Table older("t", "", {text_column("name", ""), integer_column("samples", "", "")});
  older.add_row({"a", 3});
  Table newer("t", "", {real_column("trips", "", ""), text_column("name", "")});
  newer.add_row({7.5, "b"});

  older.append(newer);

  const auto rows = older.rows();
  ASSERT_EQ(rows.size(), 2U);
  EXPECT_EQ(rows[0].real("samples"), 3);
  EXPECT_TRUE(is_absent(rows[0].real("trips")));
  EXPECT_EQ(rows[1].text("name"), "b");
  EXPECT_TRUE(is_absent(rows[1].real("samples")));
  EXPECT_EQ(rows[1].real("trips"), 7.5);
}

TEST(Table, AChangedColumnKeepsItsPlaceAndANewOneIsLast) {
  const Table table("t", "", {{"a", "s", "", Integers{1}}, {"b", "", "", Texts{"x"}}});
  const Table changed = table.with_values("a", Reals{0.5}).with_column({"c", "", "", Integers{3}});
  EXPECT_EQ(changed.columns().front().unit, "s");
  EXPECT_EQ(reals_of(changed.rows(), "a"), Reals{0.5});
  EXPECT_EQ(changed.columns().back().name, "c");
  EXPECT_EQ(changed.without_columns({"a", "c"}).columns().size(), 1U);
  EXPECT_EQ(table.with_values("lacking", Reals{1}).columns().size(), 2U);
}

}  // namespace
}  // namespace headroom
