#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "io/report/document.hpp"

namespace headroom::report {

/// One function or loop in a table of matched items.
struct MatchedItem {
  std::int64_t match = 0;
  std::map<std::string, Row> by_run;
  Row latest;  ///< of the last run that has it
};

/// The first `most` items of `matched_functions` or `matched_loops` that pass the test in some run.
std::vector<MatchedItem> matched_items(const Tables& tables, std::string_view table, std::size_t most,
                                       const std::function<bool(const Row&)>& test);

/// A figure that is shown for every run.
struct RunColumn {
  std::string title;
  std::string column;
  Text (*cell)(double);
};

/// A sortable table: the cells of `describe` under `header`, and then each figure for each run.
Grid side_by_side(const std::vector<MatchedItem>& items, const std::vector<Row>& runs, Line header,
                  const std::function<Line(const MatchedItem&)>& describe,
                  const std::vector<RunColumn>& figures);

/// A table of the first few items, and one of the others in a fold. `plural` names them.
std::vector<Block> folded_after(const std::vector<MatchedItem>& items, std::string_view plural,
                                const std::function<Grid(const std::vector<MatchedItem>&)>& grid_of_items);

Text seconds_cell(double seconds);

}  // namespace headroom::report
