#include "analysis/base/table.hpp"

#include <gtest/gtest.h>

#include "analysis/base/error.hpp"
#include "analysis/base/schema.hpp"

namespace headroom {
namespace {

struct TripRow {
  std::string name;
  std::int64_t samples = 0;
  std::optional<std::int64_t> threads;
  double trips = absent;
  static const Schema schema;
};

const Schema TripRow::schema =
    schema_of<TripRow>("t", "", column<&TripRow::name>(""), column<&TripRow::samples>(""),
                       column<&TripRow::threads>(""), column<&TripRow::trips>("x", ""));

std::vector<TripRow> all_rows(const Table& table) { return table.rows<TripRow>(table.indices()); }

TEST(Table, ColumnsTakeTheNamesOfMembers) {
  const Table table(std::vector<TripRow>{{"a", 3, 2, 7.5}, {.name = "b"}});
  EXPECT_EQ(texts_of(table.columns(), &Column::name), (Texts{"name", "samples", "threads", "trips"}));
  const std::vector<TripRow> rows = all_rows(table);
  EXPECT_EQ(rows[0].threads, 2);
  EXPECT_EQ(rows[0].trips, 7.5);
  EXPECT_EQ(rows[1].threads, std::nullopt);
  EXPECT_TRUE(is_absent(rows[1].trips));
}

TEST(Table, AppendPairsColumnsByNameAndLeavesTheRestAbsent) {
  Table older("t", "", {{"samples", "", "", Integers{3}}, {"name", "", "", Texts{"a"}}});
  older.append(std::vector<TripRow>{{"b", 4, 2, 7.5}});

  const std::vector<TripRow> rows = all_rows(older);
  EXPECT_EQ(texts_of(rows, &TripRow::name), (Texts{"a", "b"}));
  EXPECT_EQ(reals_of(rows, &TripRow::samples), (Reals{3, 4}));
  EXPECT_EQ(rows[0].threads, std::nullopt);
  EXPECT_TRUE(is_absent(rows[0].trips));
  EXPECT_EQ(rows[1].trips, 7.5);
}

TEST(Table, AnAbsentIntegerNeverReadsAsZero) {
  EXPECT_THROW(all_rows(Table("t", "", {{"samples", "", "", Reals{absent}}})), InputError);
}

TEST(Table, AChangedColumnKeepsItsPlace) {
  const Table table("t", "", {{"a", "s", "", Integers{1}}, {"b", "", "", Texts{"x"}}});
  const Table changed = table.with_values("a", Reals{0.5});
  EXPECT_EQ(changed.columns().front().unit, "s");
  EXPECT_EQ(std::get<Reals>(changed.columns().front().values), Reals{0.5});
  EXPECT_EQ(changed.without_column("a").columns().size(), 1U);
  EXPECT_EQ(table.with_values("lacking", Reals{1}).columns().size(), 2U);
}

}  // namespace
}  // namespace headroom
