#include "io/report/render/empty_columns.hpp"

#include <algorithm>

namespace headroom::report {
namespace {

void remove_column(Grid& grid, std::size_t column) {
  const auto remove_from = [&](Line& line) {
    if (column < line.size()) line.erase(line.begin() + static_cast<std::ptrdiff_t>(column));
  };
  remove_from(grid.header);
  std::ranges::for_each(grid.rows, remove_from);
  for (std::size_t end = 0; auto& [title, span] : grid.column_groups) {
    end += span;
    if (column >= end) continue;
    --span;
    break;
  }
  std::erase_if(grid.column_groups, [](const auto& group) { return group.second == 0; });
}

/// Two columns stay, since a row of one cell would become a heading.
void narrow(Grid& grid) {
  const std::string dash = number(absent, 0).text;
  for (std::size_t column = grid.header.size();
       column-- > 1 && grid.header.size() > 2 && !grid.rows.empty();) {
    const auto is_empty = [&](const Line& line) {
      return column >= line.size() || line[column].text.empty() || line[column].text == dash;
    };
    if (std::ranges::all_of(grid.rows, is_empty)) remove_column(grid, column);
  }
}

}  // namespace

void remove_empty_columns(std::vector<Block>& blocks) {
  for (Block& block : blocks) {
    if (auto* grid = std::get_if<Grid>(&block)) narrow(*grid);
    if (auto* fold = std::get_if<Fold>(&block)) remove_empty_columns(fold->blocks);
  }
}

}  // namespace headroom::report
