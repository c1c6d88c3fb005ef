#pragma once

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/runs/rows.hpp"
#include "io/report/render/document.hpp"

namespace headroom::report {

/// One function or loop in a table of matched items.
template <class Row>
struct MatchedItem {
  std::uint64_t match = 0;
  std::map<std::string, Row> by_run;
  Row latest;  ///< of the last run that has it
};

/// The first `most` items of `matched_functions` or `matched_loops` that pass the test in some run.
template <class Row>
std::vector<MatchedItem<Row>> matched_items(const Tables& tables, std::size_t most,
                                            const std::function<bool(const Row&)>& test);

/// A figure that is shown for every run.
template <class Row>
struct RunColumn {
  std::string title;
  double Row::* column;
  Text (*cell)(double);
};

/// A sortable table: the cells of `describe` under `header`, and then each figure for each run.
template <class Row>
Grid side_by_side(const std::vector<MatchedItem<Row>>& items, const std::vector<RunRow>& runs, Line header,
                  const std::function<Line(const MatchedItem<Row>&)>& describe,
                  const std::vector<RunColumn<Row>>& figures);

/// A table of the first few items, and one of the others in a fold. `plural` names them.
template <class Item>
std::vector<Block> folded_after(const std::vector<Item>& items, std::string_view plural,
                                const auto& grid_of_items) {
  const auto split = items.begin() + std::min<std::ptrdiff_t>(std::ssize(items), 15);
  std::vector<Block> blocks{grid_of_items({items.begin(), split})};
  if (split == items.end()) return blocks;
  blocks.emplace_back(Fold{
      "", {{fmt::format("{} more {}", items.end() - split, plural)}}, {grid_of_items({split, items.end()})}});
  return blocks;
}

Text seconds_cell(double seconds);

}  // namespace headroom::report
