#include "io/report/render/fit_blocks.hpp"

#include <algorithm>
#include <numeric>

namespace headroom::report {
namespace {

/// A row that is a heading stays as it is.
Grid with_columns(const Grid& grid, const Indices& columns) {
  Grid part = grid;
  const auto choose = [&](Line& line) {
    Line chosen;
    for (const std::size_t column : columns) {
      if (column < line.size()) chosen.push_back(std::move(line[column]));
    }
    line = std::move(chosen);
  };
  choose(part.header);
  std::ranges::for_each(part.rows, choose);
  for (std::size_t begin = 0; auto& [title, span] : part.column_groups) {
    const std::size_t end = begin + span;
    span = static_cast<std::size_t>(
        std::ranges::count_if(columns, [&](std::size_t column) { return column >= begin && column < end; }));
    begin = end;
  }
  std::erase_if(part.column_groups, [](const auto& group) { return group.second == 0; });
  return part;
}

/// Two columns stay, since a row of one cell would become a heading.
Indices filled_columns(const Grid& grid) {
  const std::string dash = number(absent, 0).text;
  Indices columns(grid.header.size());
  std::iota(columns.begin(), columns.end(), 0);
  for (std::size_t column = columns.size(); column-- > 1 && columns.size() > 2;) {
    const auto is_empty = [&](const Line& line) {
      return column >= line.size() ||
             ((line[column].text.empty() || line[column].text == dash) && line[column].parts.empty());
    };
    if (std::ranges::all_of(grid.rows, is_empty)) std::erase(columns, column);
  }
  return columns;
}

/// Each part of a wide table repeats its first column.
void add_fitted(Grid grid, std::vector<Block>& blocks) {
  if (grid.rows.empty()) return;
  const Indices columns = filled_columns(grid);
  const std::size_t parts = (std::max<std::size_t>(columns.size(), 2) - 2) / grid.most_columns + 1;
  if (parts == 1 && columns.size() == grid.header.size()) return void(blocks.emplace_back(std::move(grid)));
  for (std::size_t part = 0; part < parts; ++part) {
    const auto edge = [&](std::size_t of_part) {
      return columns.begin() + static_cast<std::ptrdiff_t>(1 + of_part * (columns.size() - 1) / parts);
    };
    Indices chosen(edge(part), edge(part + 1));
    chosen.insert(chosen.begin(), 0);
    Grid piece = with_columns(grid, chosen);
    if (part > 0) piece.title.clear();
    if (part + 1 < parts) piece.note.clear();
    blocks.emplace_back(std::move(piece));
  }
}

bool is_blank(const Chart& chart) {
  return std::ranges::all_of(chart.series, [](const ChartSeries& series) {
    return std::ranges::all_of(series.values, [](double value) { return or_zero(value) == 0; });
  });
}

}  // namespace

void fit_blocks(std::vector<Block>& blocks) {
  const auto is_words = [](const Block& block) { return std::holds_alternative<Paragraph>(block); };
  const bool had_more_than_words = !std::ranges::all_of(blocks, is_words);
  std::vector<Block> fitted;
  for (Block& block : blocks) {
    if (auto* grid = std::get_if<Grid>(&block)) {
      add_fitted(std::move(*grid), fitted);
      continue;
    }
    if (auto* row = std::get_if<Charts>(&block)) {
      std::erase_if(row->charts, is_blank);
      if (row->charts.empty()) continue;
    } else if (auto* fold = std::get_if<Fold>(&block)) {
      fit_blocks(fold->blocks);
      if (fold->blocks.empty()) continue;
    } else if (const auto* pictures = std::get_if<Pictures>(&block); pictures && pictures->pictures.empty()) {
      continue;
    }
    fitted.push_back(std::move(block));
  }
  if (had_more_than_words && std::ranges::all_of(fitted, is_words)) fitted.clear();
  blocks = std::move(fitted);
}

}  // namespace headroom::report
