#include "analysis/model/table.hpp"

#include <algorithm>
#include <stdexcept>
#include <type_traits>

#include "analysis/model/error.hpp"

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

}  // namespace

Column integer_column(std::string name, std::string unit, std::string description) {
  return {std::move(name), std::move(unit), std::move(description), Integers{}};
}

Column real_column(std::string name, std::string unit, std::string description) {
  return {std::move(name), std::move(unit), std::move(description), Reals{}};
}

Column text_column(std::string name, std::string description) {
  return {std::move(name), "", std::move(description), Texts{}};
}

const std::string& Row::text(std::string_view column) const {
  static const std::string absent_text;
  const Column* found = table_->find_column(column);
  return found ? std::get<Texts>(found->values)[index_] : absent_text;
}

double Row::real(std::string_view column) const {
  const Column* found = table_->find_column(column);
  if (!found) return absent;
  if (const auto* integers = std::get_if<Integers>(&found->values)) {
    return static_cast<double>((*integers)[index_]);
  }
  return std::get<Reals>(found->values)[index_];
}

std::int64_t Row::integer(std::string_view column) const {
  const Column* found = table_->find_column(column);
  if (!found) throw InputError("table '{}' has no column '{}'", table_->name(), column);
  // One absent value makes the whole column real.
  if (const auto* reals = std::get_if<Reals>(&found->values))
    return is_absent((*reals)[index_]) ? 0 : std::llround((*reals)[index_]);
  return std::get<Integers>(found->values)[index_];
}

Reals reals_of(const std::vector<Row>& rows, std::string_view column) {
  Reals values(rows.size());
  std::ranges::transform(rows, values.begin(), [&](const Row& row) { return row.real(column); });
  return values;
}

Texts texts_of(const std::vector<Row>& rows, std::string_view column) {
  Texts values(rows.size());
  std::ranges::transform(rows, values.begin(), [&](const Row& row) { return row.text(column); });
  return values;
}

std::vector<Row> where(std::vector<Row> rows, std::string_view column, std::string_view value) {
  std::erase_if(rows, [&](const Row& row) { return row.text(column) != value; });
  return rows;
}

Table::Table(std::string name, std::string description, std::vector<Column> columns)
    : name_(std::move(name)), description_(std::move(description)), columns_(std::move(columns)) {
  for (const Column& column : columns_) {
    if (length(column) != size()) throw InputError("the columns of table '{}' differ in length", name_);
  }
}

const Column* Table::find_column(std::string_view name) const {
  const auto found = std::ranges::find(columns_, name, &Column::name);
  return found == columns_.end() ? nullptr : &*found;
}

std::size_t Table::size() const { return columns_.empty() ? 0 : length(columns_.front()); }

void Table::add_row(std::vector<Cell> cells) {
  if (cells.size() != columns_.size()) throw std::logic_error("a row of the wrong width for " + name_);
  for (std::size_t i = 0; i < cells.size(); ++i) {
    auto& cell = cells[i].value;
    const auto* integer = std::get_if<std::int64_t>(&cell);
    if (auto* reals = std::get_if<Reals>(&columns_[i].values)) {
      reals->push_back(integer ? static_cast<double>(*integer) : std::get<double>(cell));
    } else if (auto* texts = std::get_if<Texts>(&columns_[i].values)) {
      texts->push_back(std::move(std::get<std::string>(cell)));
    } else {
      std::get<Integers>(columns_[i].values).push_back(std::get<std::int64_t>(cell));
    }
  }
}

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

std::vector<Row> Table::rows() const {
  std::vector<Row> all;
  all.reserve(size());
  for (std::size_t i = 0; i < size(); ++i) all.emplace_back(*this, i);
  return all;
}

std::vector<Row> Table::rows_where(std::string_view text_column, std::string_view value) const {
  std::vector<Row> matching;
  const Column* column = find_column(text_column);
  if (!column) return matching;
  const auto& texts = std::get<Texts>(column->values);
  for (std::size_t i = 0; i < texts.size(); ++i) {
    if (texts[i] == value) matching.emplace_back(*this, i);
  }
  return matching;
}

Table Table::select(const std::vector<Row>& rows) const {
  std::vector<Column> selected;
  for (const Column& column : columns_) {
    std::visit(
        [&]<class Values>(Values& values) {
          for (const Row& row : rows) values.push_back(std::get<Values>(column.values)[row.index()]);
        },
        selected.emplace_back(without_values(column)).values);
  }
  return {name_, description_, std::move(selected)};
}

Table Table::with_column(Column column) const {
  std::vector<Column> columns = columns_;
  const auto old = std::ranges::find(columns, column.name, &Column::name);
  (old == columns.end() ? columns.emplace_back() : *old) = std::move(column);
  return {name_, description_, std::move(columns)};
}

Table Table::with_values(std::string_view column, ColumnValues values) const {
  const Column* old = find_column(column);
  return old ? with_column({old->name, old->unit, old->description, std::move(values)}) : *this;
}

Table Table::without_columns(const Texts& names) const {
  Table rest = *this;
  std::erase_if(rest.columns_,
                [&](const Column& column) { return std::ranges::count(names, column.name) > 0; });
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

std::vector<Row> Tables::rows(std::string_view table) const {
  const Table* found = find(table);
  return found ? found->rows() : std::vector<Row>{};
}

std::vector<Row> Tables::rows_of_run(std::string_view table, std::string_view run) const {
  const Table* found = find(table);
  return found ? found->rows_where("run", run) : std::vector<Row>{};
}

}  // namespace headroom
