#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/runs/rows.hpp"
#include "io/report/render/document.hpp"

// Which runs a report shows, so that its size is bounded. The advised run is always among them.

namespace headroom::report {

inline constexpr std::size_t most_runs_in_tables = 32;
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

struct RunSelection {
  /// `wanted` are ids of runs that the user asks for.
  RunSelection(const Tables& tables, const Texts& wanted);

  /// The choosable runs in the order in which they take the room in the report.
  std::vector<RunRow> by_priority() const;

  std::string first;               ///< on which the report opens
  std::vector<RunRow> choosable;   ///< in their order
  std::set<std::string> detailed;  ///< those that also get call trees, timelines, source and instructions
};

/// The tables with their functions' names tidied, and without the many rows of runs that are not shown.
Tables shown_tables(const Tables& tables, const RunSelection& runs);

/// "r1 name", with the name shortened.
std::string run_label(const RunRow& run);
/// A column heading "r1", with the name on hover.
Text run_heading(const RunRow& run);
/// A cell "r1 name" that chooses the run.
Text run_cell(const RunRow& run);

}  // namespace headroom::report
