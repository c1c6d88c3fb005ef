#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

// Results have two forms. A `Table` has named columns, as a store does, and keeps those that this release
// does not know. Code that makes or uses figures has rows, which are plain structs, declared in the rows.hpp
// of their subject:
//
//   std::vector<FunctionRow> rows = tables.rows<FunctionRow>("r1");
//   tables.add(rows);

namespace headroom {

/// A real that cannot be known. Absent text is empty, and an integer that can be absent is an optional.
inline constexpr double absent = std::numeric_limits<double>::quiet_NaN();
inline bool is_absent(double value) { return std::isnan(value); }
inline double or_zero(double value) { return is_absent(value) ? 0 : value; }
double as_real(std::integral auto value) { return static_cast<double>(value); }
inline double as_real(const std::optional<std::int64_t>& value) { return value ? as_real(*value) : absent; }

using Integers = std::vector<std::int64_t>;
using Reals = std::vector<double>;
using Texts = std::vector<std::string>;
using ColumnValues = std::variant<Integers, Reals, Texts>;
/// Places of rows in a table.
using Indices = std::vector<std::size_t>;

struct Column {
  std::string name;
  std::string unit;
  std::string description;
  ColumnValues values;

  void serialize(auto& archive) { archive(name, unit, description, values); }
};

/// Ties the members of a row's struct to the columns of its table. schema.hpp makes one.
struct Schema {
  enum class Type { text, real, integer, optional_integer };
  struct Field {
    std::string_view name, unit, description;
    Type type;
    std::size_t offset;  ///< in bytes from the start of the row
  };

  std::string_view name, description;
  std::size_t row_bytes;
  std::vector<Field> fields;

  std::string_view name_at(std::size_t offset) const;
};

template <class Row>
concept TableRow = std::same_as<decltype(Row::schema), const Schema>;

template <class Row, class Value>
std::size_t offset_of(Value Row::* member) {
  static const Row row{};
  return static_cast<std::size_t>(reinterpret_cast<const char*>(&(row.*member)) -
                                  reinterpret_cast<const char*>(&row));
}

/// For the operations of `Table` that leave its other columns as they are. An inherited member needs `Row`
/// spelt out.
template <TableRow Row, class Value>
std::string_view column_name(Value Row::* member) {
  return Row::schema.name_at(offset_of(member));
}

template <TableRow... Rows>
Texts table_names() {
  return {std::string(Rows::schema.name)...};
}

/// One member of some rows. Integers become reals.
template <class Row, class Owner, class Value>
Reals reals_of(const std::vector<Row>& rows, Value Owner::* member) {
  Reals values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(static_cast<double>(row.*member));
  return values;
}

template <class Row, class Owner>
Texts texts_of(const std::vector<Row>& rows, std::string Owner::* member) {
  Texts values;
  values.reserve(rows.size());
  for (const Row& row : rows) values.push_back(row.*member);
  return values;
}

/// The rows whose `member` is `value`.
template <class Row, class Owner>
std::vector<Row> where(const std::vector<Row>& rows, std::string Owner::* member, std::string_view value) {
  std::vector<Row> matching;
  for (const Row& row : rows) {
    if (row.*member == value) matching.push_back(row);
  }
  return matching;
}

/// Named, equally long columns: the form of everything that a user sees.
class Table {
 public:
  Table() = default;
  Table(std::string name, std::string description, std::vector<Column> columns);
  /// A column of optional integers becomes one of reals if a value is absent.
  template <TableRow Row>
  Table(const std::vector<Row>& rows) : Table(Row::schema, rows.data(), rows.size()) {}

  const std::string& name() const { return name_; }
  const std::string& description() const { return description_; }
  const std::vector<Column>& columns() const { return columns_; }
  const Column* find_column(std::string_view name) const;
  /// None if the table lacks that column.
  const Texts& texts(std::string_view column) const;
  std::size_t size() const;

  /// Adds the rows of `other`, pairing columns by name; a column that one side lacks is absent there.
  void append(const Table& other);

  /// Copies of the given rows. A column that the table lacks reads as absent, so that a store written before
  /// the column existed still opens. An integer that is absent and not optional is an InputError.
  template <TableRow Row>
  std::vector<Row> rows(const Indices& indices) const {
    std::vector<Row> read(indices.size());
    copy_rows(Row::schema, indices, read.data());
    return read;
  }

  Indices indices() const;
  Indices indices_where(std::string_view text_column, std::string_view value) const;
  Indices indices_where(std::string_view text_column, std::string_view value, Indices among) const;
  /// A table of the given rows of this one, in the given order.
  Table select(const Indices& indices) const;
  template <TableRow Row>
  Table where(std::string Row::* member, std::string_view value) const {
    return select(indices_where(column_name(member), value));
  }

  /// These change a copy, if it has that column.
  Table with_values(std::string_view column, ColumnValues values) const;
  Table with_description(std::string_view column, std::string description) const;
  Table without_column(std::string_view column) const;

  /// Those of the given columns that the table has, in the given order.
  template <TableRow Row, class... Values>
  std::vector<Column> columns_of(Values Row::*... members) const {
    std::vector<Column> chosen;
    for (const Column* column : {find_column(column_name(members))...}) {
      if (column) chosen.push_back(*column);
    }
    return chosen;
  }

  void serialize(auto& archive) { archive(name_, description_, columns_); }

 private:
  Table(const Schema& schema, const void* rows, std::size_t count);
  void copy_rows(const Schema& schema, const Indices& indices, void* rows) const;

  std::string name_;
  std::string description_;
  std::vector<Column> columns_;
};

/// The name of the column that tells the runs apart.
inline constexpr std::string_view run_column_name = "run";

/// A set of tables by name: the results of one run, or a whole store.
class Tables {
 public:
  /// Appends the rows if a table of that name is there already.
  void add(Table table);
  void add(const Tables& tables);
  void replace(Table table);

  const Table* find(std::string_view name) const;
  template <TableRow Row>
  const Table* find() const {
    return find(Row::schema.name);
  }
  /// The table must exist.
  const Table& at(std::string_view name) const;
  template <TableRow Row>
  const Table& at() const {
    return at(Row::schema.name);
  }

  // The following take a table that is not there for an empty one, and copy only the rows that they give.

  template <TableRow Row>
  std::vector<Row> rows() const {
    const Table& table = or_empty(Row::schema);
    return table.rows<Row>(table.indices());
  }
  template <TableRow Row>
  std::vector<Row> rows(std::string_view run) const {
    return or_empty(Row::schema).template rows<Row>(indices(Row::schema, run));
  }
  template <TableRow Row>
  std::vector<Row> rows_where(std::string Row::* member, std::string_view value) const {
    const Table& table = or_empty(Row::schema);
    return table.rows<Row>(table.indices_where(column_name(member), value));
  }
  template <TableRow Row>
  std::vector<Row> rows_where(std::string_view run, std::string Row::* member, std::string_view value) const {
    const Table& table = or_empty(Row::schema);
    return table.rows<Row>(table.indices_where(column_name(member), value, indices(Row::schema, run)));
  }
  template <TableRow Row>
  std::optional<Row> first(std::string_view run) const {
    const Indices all = indices(Row::schema, run);
    if (all.empty()) return std::nullopt;
    return std::move(or_empty(Row::schema).template rows<Row>({all.front()}).front());
  }
  template <TableRow Row>
  std::size_t count() const {
    return or_empty(Row::schema).size();
  }
  template <TableRow Row>
  std::size_t count(std::string_view run) const {
    return indices(Row::schema, run).size();
  }

  const std::map<std::string, Table, std::less<>>& by_name() const { return tables_; }

  void serialize(auto& archive) { archive(tables_); }

 private:
  const Table& or_empty(const Schema& schema) const;
  Indices indices(const Schema& schema, std::string_view run) const;

  std::map<std::string, Table, std::less<>> tables_;
};

}  // namespace headroom
