#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"

// Pairs rows of the tables `functions` or `loops` across runs, which may come from different stores and
// different builds. A program keeps its identity under another file name, and a library under another
// version.

namespace headroom {

template <class Row>
using RowsOfRuns = std::vector<std::vector<Row>>;

/// One function or source loop. A run may have several rows for it (clones of a function; the vector body and
/// the remainder of a loop), or none.
template <class Row>
struct Match {
  RowsOfRuns<Row> rows_of_run;

  /// The row that names it: the hottest of the last run that has any.
  const Row& representative() const;
  /// Whether the rows of a run are not those of several namesakes.
  bool is_one_function(std::size_t run) const;
  /// Without a clone's suffix, and with the qualifier of the last run that has one.
  std::string function_name() const;
  /// Of a column over the rows of one run; absent if it has none.
  double sum(std::size_t run, auto column) const {
    double total = rows_of_run[run].empty() ? absent : 0;
    for (const Row& row : rows_of_run[run]) total += static_cast<double>(row.*column);
    return total;
  }
  /// Of a column over those of them that have a value, weighted by their samples.
  double mean(std::size_t run, double Row::* column) const;
};

/// By symbol, and among functions of one symbol by their file. Functions without a symbol match only within a
/// build. Those that some run cannot tell apart are one match in all runs. Every row is in exactly one match.
std::vector<Match<FunctionRow>> match_functions(RowsOfRuns<FunctionRow> rows_of_run);

/// By place in the source, also when lines have moved or inlining has changed; a loop stays unmatched rather
/// than be paired on a guess. Every row is in exactly one match.
std::vector<Match<LoopRow>> match_loops(RowsOfRuns<LoopRow> rows_of_run);

}  // namespace headroom
