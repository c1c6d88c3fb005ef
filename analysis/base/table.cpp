#include "analysis/base/table.hpp"

#include <algorithm>
#include <numeric>
#include <ranges>
#include <stdexcept>

#include "analysis/base/error.hpp"

namespace headroom {
namespace {

std::size_t length(const Column& column) {
  return std::visit([](const auto& values) { return values.size(); }, column.values);
}

Column without_values(const Column& column) {
  Column empty{column.name, column.unit, column.description, {}};
  std::visit([&]<class Values>(const Values&) { empty.values = Values{}; }, column.values);
  return empty;
}

/// Integers become reals where a column must hold absent values.
void make_real(Column& column) {
  if (const auto* integers = std::get_if<Integers>(&column.values)) {
    column.values = Reals(integers->begin(), integers->end());
  }
}

void pad_with_absent(Column& column, std::size_t size) {
  if (length(column) == size) return;
  make_real(column);
  if (auto* reals = std::get_if<Reals>(&column.values)) {
    reals->resize(size, absent);
  } else {
    std::get<Texts>(column.values).resize(size);
  }
}

void concatenate(Column& column, Column more) {
  if (column.values.index() != more.values.index()) {
    make_real(column);
    make_real(more);
  }
  if (column.values.index() != more.values.index()) {
    throw InputError("column '{}' holds text in one input and numbers in another", column.name);
  }
  std::visit(
      [&]<class Values>(Values& values) {
        auto& added = std::get<Values>(more.values);
        values.insert(values.end(), std::make_move_iterator(added.begin()),
                      std::make_move_iterator(added.end()));
      },
      column.values);
}

using OptionalInteger = std::optional<std::int64_t>;

ColumnValues integers_or_reals(const std::vector<OptionalInteger>& values) {
  Integers integers;
  Reals reals;
  for (const OptionalInteger& value : values) {
    if (value) integers.push_back(*value);
    reals.push_back(as_real(value));
  }
  return integers.size() == values.size() ? ColumnValues(integers) : ColumnValues(reals);
}

double real_in(const Column* column, std::size_t index) {
  if (!column) return absent;
  const auto* integers = std::get_if<Integers>(&column->values);
  return integers ? as_real((*integers)[index]) : std::get<Reals>(column->values)[index];
}

OptionalInteger integer_in(const Column* column, std::size_t index) {
  if (const auto* integers = column ? std::get_if<Integers>(&column->values) : nullptr)
    return (*integers)[index];
  // One absent value makes the whole column real.
  const double real = real_in(column, index);
  return is_absent(real) ? OptionalInteger() : std::llround(real);
}

}  // namespace

std::string_view Schema::name_at(std::size_t offset) const {
  const auto field = std::ranges::find(fields, offset, &Field::offset);
  if (field == fields.end()) throw std::logic_error("a member without a column");
  return field->name;
}

Table::Table(std::string name, std::string description, std::vector<Column> columns)
    : name_(std::move(name)), description_(std::move(description)), columns_(std::move(columns)) {
  for (const Column& column : columns_) {
    if (length(column) != size()) throw InputError("the columns of table '{}' differ in length", name_);
  }
}

Table::Table(const Schema& schema, const void* rows, std::size_t count)
    : name_(schema.name), description_(schema.description) {
  columns_.reserve(schema.fields.size());
  for (const Schema::Field& field : schema.fields) {
    const auto copies = [&]<class Value>(const Value&) {
      std::vector<Value> values(count);
      for (std::size_t row = 0; row < count; ++row)
        values[row] = *reinterpret_cast<const Value*>(static_cast<const char*>(rows) +
                                                      row * schema.row_bytes + field.offset);
      return values;
    };
    ColumnValues values;
    switch (field.type) {
      case Schema::Type::text:
        values = copies(std::string());
        break;
      case Schema::Type::real:
        values = copies(absent);
        break;
      case Schema::Type::integer:
        values = copies(std::int64_t{});
        break;
      case Schema::Type::optional_integer:
        values = integers_or_reals(copies(OptionalInteger()));
    }
    columns_.push_back({std::string(field.name), std::string(field.unit), std::string(field.description),
                        std::move(values)});
  }
}

void Table::copy_rows(const Schema& schema, const Indices& indices, void* rows) const {
  if (indices.empty()) return;
  for (const Schema::Field& field : schema.fields) {
    const Column* column = find_column(field.name);
    const bool is_text = field.type == Schema::Type::text;
    if (column && is_text != std::holds_alternative<Texts>(column->values))
      throw InputError("column '{}' of table '{}' does not hold {}", field.name, name_,
                       is_text ? "text" : "numbers");
    for (std::size_t row = 0; const std::size_t index : indices) {
      void* member = static_cast<char*>(rows) + row++ * schema.row_bytes + field.offset;
      if (is_text) {
        if (column) *static_cast<std::string*>(member) = std::get<Texts>(column->values)[index];
      } else if (field.type == Schema::Type::real) {
        *static_cast<double*>(member) = real_in(column, index);
      } else if (field.type == Schema::Type::optional_integer) {
        *static_cast<OptionalInteger*>(member) = integer_in(column, index);
      } else if (const OptionalInteger integer = integer_in(column, index)) {
        *static_cast<std::int64_t*>(member) = *integer;
      } else {
        throw InputError("table '{}' has {} '{}'", name_, column ? "a row without a value in" : "no column",
                         field.name);
      }
    }
  }
}

const Column* Table::find_column(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

const Texts& Table::texts(std::string_view column) const {
  static const Texts none;
  const Column* found = find_column(column);
  if (!found) return none;
  if (const auto* texts = std::get_if<Texts>(&found->values)) return *texts;
  throw InputError("column '{}' of table '{}' does not hold text", column, name_);
}

std::size_t Table::size() const { return columns_.empty() ? 0 : length(columns_.front()); }

void Table::append(const Table& other) {
  const std::size_t size_before = size();
  for (const Column& added : other.columns_) {
    auto column = std::ranges::find(columns_, added.name, &Column::name);
    if (column == columns_.end()) {
      column = columns_.insert(columns_.end(), without_values(added));
      pad_with_absent(*column, size_before);
    }
    concatenate(*column, added);
  }
  for (Column& column : columns_) pad_with_absent(column, size_before + other.size());
}

Indices Table::indices() const {
  Indices all(size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

Indices Table::indices_where(std::string_view text_column, std::string_view value) const {
  Indices matching;
  const Texts& values = texts(text_column);
  for (std::size_t index = 0; index < values.size(); ++index) {
    // The ids of runs differ at their ends, and a call of memcmp for each would take most of the time.
    if (std::ranges::equal(values[index] | std::views::reverse, value | std::views::reverse))
      matching.push_back(index);
  }
  return matching;
}

Indices Table::indices_where(std::string_view text_column, std::string_view value, Indices among) const {
  const Texts& values = texts(text_column);
  std::erase_if(among,
                [&](std::size_t index) { return values.empty() ? !value.empty() : values[index] != value; });
  return among;
}

Table Table::select(const Indices& indices) const {
  std::vector<Column> selected;
  for (const Column& column : columns_) {
    std::visit(
        [&]<class Values>(Values& values) {
          for (const std::size_t index : indices) values.push_back(std::get<Values>(column.values)[index]);
        },
        selected.emplace_back(without_values(column)).values);
  }
  return {name_, description_, std::move(selected)};
}

Table Table::with_values(std::string_view column, ColumnValues values) const {
  std::vector<Column> columns = columns_;
  if (const auto old = std::ranges::find(columns, column, &Column::name); old != columns.end())
    old->values = std::move(values);
  return {name_, description_, std::move(columns)};
}

Table Table::with_description(std::string_view column, std::string description) const {
  Table copy = *this;
  if (const auto old = std::ranges::find(copy.columns_, column, &Column::name); old != copy.columns_.end())
    old->description = std::move(description);
  return copy;
}

Table Table::without_column(std::string_view column) const {
  Table rest = *this;
  std::erase_if(rest.columns_, [&](const Column& other) { return other.name == column; });
  return rest;
}

void Tables::add(Table table) {
  if (const auto found = tables_.find(table.name()); found != tables_.end()) {
    found->second.append(table);
  } else {
    replace(std::move(table));
  }
}

void Tables::add(const Tables& tables) {
  for (const auto& [name, table] : tables.tables_) add(table);
}

void Tables::replace(Table table) {
  Table& slot = tables_[table.name()];
  slot = std::move(table);
}

const Table* Tables::find(std::string_view name) const {
  const auto found = tables_.find(name);
  return found == tables_.end() ? nullptr : &found->second;
}

const Table& Tables::at(std::string_view name) const {
  const Table* table = find(name);
  if (!table) throw InputError("the results have no table '{}'", name);
  return *table;
}

const Table& Tables::or_empty(const Schema& schema) const {
  static const Table empty;
  const Table* found = find(schema.name);
  return found ? *found : empty;
}

Indices Tables::indices(const Schema& schema, std::string_view run) const {
  return or_empty(schema).indices_where(run_column_name, run);
}

}  // namespace headroom
