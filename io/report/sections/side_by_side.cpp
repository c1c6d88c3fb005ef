#include "io/report/sections/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {

template <class Row>
std::vector<MatchedItem<Row>> matched_items(const Tables& tables, std::size_t most,
                                            const std::function<bool(const Row&)>& test) {
  const std::vector<Row> rows = tables.rows<Row>();
  std::vector<MatchedItem<Row>> items;
  for (auto first = rows.begin(); first != rows.end() && items.size() < most;) {
    const std::uint64_t match = first->match;
    const auto end = std::find_if(first, rows.end(), [&](const Row& row) { return row.match != match; });
    if (std::any_of(first, end, test)) {
      MatchedItem<Row>& item = items.emplace_back(MatchedItem<Row>{match, {}, *(end - 1)});
      std::for_each(first, end, [&](const Row& row) { item.by_run.emplace(row.run, row); });
    }
    first = end;
  }
  return items;
}

template <class Row>
Grid side_by_side(const std::vector<MatchedItem<Row>>& items, const std::vector<RunRow>& runs, Line header,
                  const std::function<Line(const MatchedItem<Row>&)>& describe,
                  const std::vector<RunColumn<Row>>& figures) {
  Grid grid{.column_groups = {{"", header.size()}}, .header = std::move(header), .is_sortable = true};
  for (const MatchedItem<Row>& item : items) grid.rows.push_back(describe(item));
  for (const RunColumn<Row>& figure : figures) {
    const auto has_figure = [&](const MatchedItem<Row>& item) {
      return std::ranges::any_of(item.by_run,
                                 [&](const auto& entry) { return entry.second.*figure.column > 0; });
    };
    if (std::ranges::none_of(items, has_figure)) continue;
    grid.column_groups.emplace_back(figure.title, runs.size());
    for (const RunRow& run : runs) {
      grid.header.push_back(run_heading(run));
      for (std::size_t index = 0; index < items.size(); ++index) {
        const auto found = items[index].by_run.find(run.run);
        const bool is_seen = found != items[index].by_run.end();
        Text& cell =
            grid.rows[index].emplace_back(figure.cell(is_seen ? found->second.*figure.column : absent));
        if (!is_seen) cell.hint = "Not seen in this run.";
      }
    }
  }
  return grid;
}

template std::vector<MatchedItem<MatchedFunctionRow>> matched_items(
    const Tables&, std::size_t, const std::function<bool(const MatchedFunctionRow&)>&);
template std::vector<MatchedItem<MatchedLoopRow>> matched_items(
    const Tables&, std::size_t, const std::function<bool(const MatchedLoopRow&)>&);
template Grid side_by_side(const std::vector<MatchedItem<MatchedFunctionRow>>&, const std::vector<RunRow>&,
                           Line, const std::function<Line(const MatchedItem<MatchedFunctionRow>&)>&,
                           const std::vector<RunColumn<MatchedFunctionRow>>&);
template Grid side_by_side(const std::vector<MatchedItem<MatchedLoopRow>>&, const std::vector<RunRow>&, Line,
                           const std::function<Line(const MatchedItem<MatchedLoopRow>&)>&,
                           const std::vector<RunColumn<MatchedLoopRow>>&);

Text seconds_cell(double seconds) { return quantity(seconds, "s"); }

}  // namespace headroom::report
