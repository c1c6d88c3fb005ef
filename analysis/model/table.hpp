#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

namespace headroom {

/// A real that cannot be known. Absent text is empty; an integer column has no absent value.
inline constexpr double absent = std::numeric_limits<double>::quiet_NaN();
inline bool is_absent(double value) { return std::isnan(value); }
inline double or_zero(double value) { return is_absent(value) ? 0 : value; }

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
using Texts = std::vector<std::string>;
using ColumnValues = std::variant<Integers, Reals, Texts>;

struct Column {
  std::string name;
  std::string unit;
  std::string description;
  ColumnValues values;

  void serialize(auto& archive) { archive(name, unit, description, values); }
};

Column integer_column(std::string name, std::string unit, std::string description);
Column real_column(std::string name, std::string unit, std::string description);
Column text_column(std::string name, std::string description);

/// One value on its way into a table. An integer may go into a real column.
struct Cell {
  Cell(std::integral auto integer) : value(static_cast<std::int64_t>(integer)) {}
  Cell(double real) : value(real) {}
  Cell(std::string text) : value(std::move(text)) {}
  Cell(std::string_view text) : value(std::string(text)) {}
  Cell(const char* text) : value(std::string(text)) {}

  std::variant<std::int64_t, double, std::string> value;
};

class Table;

/// A view of one row; valid while its table is unchanged. A column that the table lacks reads as absent,
/// so that a store written before the column existed still renders.
class Row {
 public:
  Row(const Table& table, std::size_t index) : table_(&table), index_(index) {}

  std::size_t index() const { return index_; }
  const std::string& text(std::string_view column) const;
  /// Reads integer columns too.
  double real(std::string_view column) const;
  /// The column must exist.
  std::int64_t integer(std::string_view column) const;

 private:
  const Table* table_;
  std::size_t index_;
};

/// One column of some rows.
Reals reals_of(const std::vector<Row>& rows, std::string_view column);
Texts texts_of(const std::vector<Row>& rows, std::string_view column);
/// The rows whose text in `column` is `value`.
std::vector<Row> where(std::vector<Row> rows, std::string_view column, std::string_view value);

/// Named, equally long columns: the form of everything that a user sees.
class Table {
 public:
  Table() = default;
  Table(std::string name, std::string description, std::vector<Column> columns);

  const std::string& name() const { return name_; }
  const std::string& description() const { return description_; }
  const std::vector<Column>& columns() const { return columns_; }
  const Column* find_column(std::string_view name) const;
  std::size_t size() const;

  /// One cell for each column, in column order.
  void add_row(std::vector<Cell> cells);
  /// Adds the rows of `other`, pairing columns by name; a column that one side lacks is absent there.
  void append(const Table& other);

  std::vector<Row> rows() const;
  std::vector<Row> rows_where(std::string_view text_column, std::string_view value) const;
  /// A table of the given rows of this one, in the given order.
  Table select(const std::vector<Row>& rows) const;

  /// A copy with `column` in place of the one of its name, or else as the last.
  Table with_column(Column column) const;
  /// A copy with other values in that column, if it has one.
  Table with_values(std::string_view column, ColumnValues values) const;
  Table without_columns(const Texts& names) const;

  void serialize(auto& archive) { archive(name_, description_, columns_); }

 private:
  std::string name_;
  std::string description_;
  std::vector<Column> columns_;
};

/// A set of tables by name: the results of one run, or a whole store.
class Tables {
 public:
  /// Appends the rows if a table of that name is there already.
  void add(Table table);
  void add(const Tables& tables);
  void replace(Table table);

  const Table* find(std::string_view name) const;
  /// The table must exist.
  const Table& at(std::string_view name) const;
  /// These give no rows for a table that is not there.
  std::vector<Row> rows(std::string_view table) const;
  std::vector<Row> rows_of_run(std::string_view table, std::string_view run) const;

  const std::map<std::string, Table, std::less<>>& by_name() const { return tables_; }

  void serialize(auto& archive) { archive(tables_); }

 private:
  std::map<std::string, Table, std::less<>> tables_;
};

}  // namespace headroom
