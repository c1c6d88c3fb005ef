#include "io/report/side_by_side.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/report/shown_runs.hpp"

namespace headroom::report {

std::vector<MatchedItem> matched_items(const Tables& tables, std::string_view table, std::size_t most,
                                       const std::function<bool(const Row&)>& test) {
  const std::vector<Row> rows = tables.rows(table);
  std::vector<MatchedItem> items;
  for (auto first = rows.begin(); first != rows.end() && items.size() < most;) {
    const std::int64_t match = first->integer("match");
    const auto end =
        std::find_if(first, rows.end(), [&](const Row& row) { return row.integer("match") != match; });
    if (std::any_of(first, end, test)) {
      MatchedItem& item = items.emplace_back(MatchedItem{match, {}, *(end - 1)});
      std::for_each(first, end, [&](const Row& row) { item.by_run.emplace(row.text("run"), row); });
    }
    first = end;
  }
  return items;
}

Grid side_by_side(const std::vector<MatchedItem>& items, const std::vector<Row>& runs, Line header,
                  const std::function<Line(const MatchedItem&)>& describe,
                  const std::vector<RunColumn>& figures) {
  Grid grid{.column_groups = {{"", header.size()}}, .header = std::move(header), .is_sortable = true};
  for (const MatchedItem& item : items) grid.rows.push_back(describe(item));
  for (const RunColumn& figure : figures) {
    const auto has_figure = [&](const MatchedItem& item) {
      return std::ranges::any_of(item.by_run,
                                 [&](const auto& entry) { return entry.second.real(figure.column) > 0; });
    };
    if (std::ranges::none_of(items, has_figure)) continue;
    grid.column_groups.emplace_back(figure.title, runs.size());
    for (const Row& run : runs) {
      grid.header.push_back(run_heading(run));
      for (std::size_t index = 0; index < items.size(); ++index) {
        const auto found = items[index].by_run.find(run.text("run"));
        const bool is_seen = found != items[index].by_run.end();
        Text& cell =
            grid.rows[index].emplace_back(figure.cell(is_seen ? found->second.real(figure.column) : absent));
        if (!is_seen) cell.hint = "Not seen in this run.";
      }
    }
  }
  return grid;
}

std::vector<Block> folded_after(const std::vector<MatchedItem>& items, std::string_view plural,
                                const std::function<Grid(const std::vector<MatchedItem>&)>& grid_of_items) {
  const auto split = items.begin() + std::min<std::ptrdiff_t>(std::ssize(items), 15);
  std::vector<Block> blocks{grid_of_items({items.begin(), split})};
  if (split == items.end()) return blocks;
  blocks.emplace_back(Fold{
      "", {{fmt::format("{} more {}", items.end() - split, plural)}}, {grid_of_items({split, items.end()})}});
  return blocks;
}

Text seconds_cell(double seconds) { return quantity(seconds, "s"); }

}  // namespace headroom::report
