#pragma once

#include <string>
#include <vector>

#include "analysis/runs/rows.hpp"
#include "io/report/render/document.hpp"

namespace headroom::report {

inline constexpr std::size_t most_runs_in_tables = 24;
inline constexpr std::size_t most_runs_in_charts = 8;

/// At most `most` rows, evenly spaced, the first and the last among them.
template <class Row>
std::vector<Row> evenly_spaced(const std::vector<Row>& rows, std::size_t most) {
  if (rows.size() <= most) return rows;
  std::vector<Row> chosen;
  chosen.reserve(most);
  for (std::size_t step = 0; step < most; ++step)
    chosen.push_back(rows[step * (rows.size() - 1) / (most - 1)]);
  return chosen;
}

/// The runs that have rows in `table`, at most `most` of them.
std::vector<RunRow> shown_runs(const Tables& tables, const Table& table, std::size_t most);
template <TableRow Row>
std::vector<RunRow> shown_runs(const Tables& tables, std::size_t most) {
  const Table* table = tables.find<Row>();
  return table ? shown_runs(tables, *table, most) : std::vector<RunRow>();
}

/// "r1 name", with the name shortened.
std::string run_label(const RunRow& run);
/// A column heading "r1", with the name on hover.
Text run_heading(const RunRow& run);

}  // namespace headroom::report
