#pragma once

#include <functional>
#include <ranges>

#include "io/report/render/escape.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {

inline Text callers_cell(const std::string& callers) {
  return {shortened(callers, 90), Style::code, shortened(callers, 1000)};
}

/// The first rows of each run, after a column that names the run.
template <class Row>
Grid grid_by_run(const Tables& tables, std::size_t most_rows, Line header, const auto& cells_of,
                 const std::function<bool(const Row&)>& is_left_out = {}) {
  header.insert(header.begin(), {"Run"});
  Grid grid{.header = std::move(header), .is_sortable = true};
  for (const RunRow& run : shown_runs<Row>(tables, most_runs_in_charts)) {
    std::vector<Row> rows = tables.rows<Row>(run.run);
    if (is_left_out) std::erase_if(rows, is_left_out);
    for (const Row& row : rows | std::views::take(most_rows)) {
      Line& line = grid.rows.emplace_back(cells_of(row));
      line.insert(line.begin(), {.text = run.run, .hint = run.name});
    }
  }
  return grid;
}

}  // namespace headroom::report
