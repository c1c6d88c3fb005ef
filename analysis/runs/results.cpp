#include "analysis/runs/results.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <charconv>

#include "analysis/base/schema.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {

std::string_view name_of(Basis basis) {
  return basis == Basis::measured ? "measured" : basis == Basis::bound ? "bound" : "predicted";
}

std::string summary_value(const Tables& tables, std::string_view run, std::string_view key) {
  const std::vector<SummaryRow> rows = tables.rows_where(run, &SummaryRow::key, key);
  return rows.empty() ? "" : rows.front().value;
}

std::string run_id(std::size_t index) { return "r" + std::to_string(index); }

std::size_t run_index(std::string_view id) {
  std::size_t index = 0;
  if (id.starts_with('r')) std::from_chars(id.data() + 1, id.data() + id.size(), index);
  return index;
}

Table of_run(const std::string& run, const Table& table) {
  std::vector<Column> columns{
      {std::string(run_column_name), "", run_column_description, Texts(table.size(), run)}};
  for (const Column& column : table.columns()) {
    if (column.name != run_column_name) columns.push_back(column);
  }
  return {table.name(), table.description(), std::move(columns)};
}

std::string node_range_text(std::int64_t count, const std::string& first, const std::string& last) {
  return count == 1 ? first : fmt::format("{} nodes, {} to {}", count, first, last);
}

std::string node_list_text(const std::set<std::string>& nodes) {
  constexpr std::size_t most_listed = 4;
  if (nodes.size() <= most_listed) return fmt::to_string(fmt::join(nodes, ", "));
  return node_range_text(std::ssize(nodes), *nodes.begin(), *nodes.rbegin());
}

}  // namespace headroom
