#include "io/text/table_layout.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <vector>

#include "analysis/base/text.hpp"
#include "analysis/runs/shown_names.hpp"
#include "io/text/main_columns.hpp"
#include "io/text/screen_text.hpp"
#include "io/text/table_text.hpp"

namespace headroom {
namespace {

constexpr std::string_view column_gap = "  ";
constexpr std::string_view absent_cell = "-";

struct ScreenColumn {
  explicit ScreenColumn(const Column& column)
      : name(screen_text(column.name)), is_text(std::holds_alternative<Texts>(column.values)) {
    if (const auto* integers = std::get_if<Integers>(&column.values)) {
      for (const std::int64_t value : *integers) cells.push_back(std::to_string(value));
    } else if (const auto* reals = std::get_if<Reals>(&column.values)) {
      for (const double value : *reals) cells.push_back(readable_number(value));
    } else {
      for (const std::string& value : std::get<Texts>(column.values))
        cells.push_back(value.empty() ? std::string(absent_cell) : screen_text(value));
    }
    full_width = width_of(name);
    for (const std::string& cell : cells) full_width = std::max(full_width, width_of(cell));
    const std::size_t narrowest_text = is_function_column(name) ? 27 : 22;
    width = is_text ? std::min(full_width, std::max(width_of(name), narrowest_text)) : full_width;
  }

  bool is_empty() const {
    return !cells.empty() &&
           std::ranges::all_of(cells, [](const std::string& cell) { return cell == absent_cell; });
  }
  /// Without these, a figure or a name would mislead.
  bool is_needed() const { return name == "doubt" || name == "qualifier"; }

  std::string name;
  bool is_text;
  Texts cells;
  std::size_t full_width = 0;
  std::size_t width = 0;  ///< starts at the least that is readable
  std::size_t most_lines = SIZE_MAX;
};
using ScreenColumns = std::vector<ScreenColumn>;

ScreenColumns screen_columns_of(const Table& table) {
  return {table.columns().begin(), table.columns().end()};
}

std::size_t total_width(const ScreenColumns& columns, std::size_t ScreenColumn::* width) {
  std::size_t total = 0;
  for (const ScreenColumn& column : columns) total += (total == 0 ? 0 : column_gap.size()) + column.*width;
  return total;
}

/// The narrowest of the columns that wrap gets the next of the spare room.
void share_spare_width(ScreenColumns& columns) {
  for (std::size_t total = total_width(columns, &ScreenColumn::width); total < screen_columns; ++total) {
    const auto narrowest = std::ranges::min_element(columns, {}, [](const ScreenColumn& column) {
      return column.width < column.full_width ? column.width : SIZE_MAX;
    });
    if (narrowest == columns.end() || narrowest->width == narrowest->full_width) return;
    ++narrowest->width;
  }
}

class TableWriter {
 public:
  void write_grid(ScreenColumns columns) {
    if (columns.empty()) return;
    share_spare_width(columns);
    write_row(columns, [](const ScreenColumn& column) -> const std::string& { return column.name; });
    for (std::size_t row = 0; row < columns.front().cells.size(); ++row)
      write_row(columns, [&](const ScreenColumn& column) -> const std::string& { return column.cells[row]; });
  }

  void write_paragraphs(const ScreenColumns& columns) {
    std::size_t name_width = 0;
    for (const ScreenColumn& column : columns) name_width = std::max(name_width, width_of(column.name));
    for (std::size_t row = 0; row < columns.front().cells.size(); ++row) {
      if (row > 0) text += '\n';
      for (const ScreenColumn& column : columns) {
        const std::string padding(name_width - width_of(column.name) + column_gap.size(), ' ');
        text += hanging_text(column.name + padding, column.cells[row]);
      }
    }
    if (text.empty()) text = hanging_text("", joined(texts_of(columns, &ScreenColumn::name), column_gap));
  }

  std::string text;
  bool has_cut = false;

 private:
  void write_row(const ScreenColumns& columns, const auto& cell_of) {
    Texts lines;
    std::size_t offset = 0;
    for (const ScreenColumn& column : columns) {
      const std::string& cell = cell_of(column);
      const Texts parts = wrapped(cell, column.width, column.most_lines);
      has_cut = has_cut || (parts.size() == column.most_lines && !cell.ends_with(parts.back()));
      lines.resize(std::max(lines.size(), parts.size()));
      for (std::size_t line = 0; line < parts.size(); ++line) {
        const std::size_t start = offset + (column.is_text ? 0 : column.width - width_of(parts[line]));
        if (!parts[line].empty()) lines[line].append(start - width_of(lines[line]), ' ').append(parts[line]);
      }
      offset += column.width + column_gap.size();
    }
    for (const std::string& line : lines) text.append(line) += '\n';
  }
};

/// Moves the columns that are shown out of `all`.
ScreenColumns take_main_columns(ScreenColumns& all, const MainColumns& main) {
  const auto place_of = [&](const ScreenColumn& column) {
    return std::ranges::find(main.names, column.name);
  };
  ScreenColumns shown;
  for (const ScreenColumn& column : all) {
    if (!column.is_empty() && (place_of(column) != main.names.end() || column.is_needed()))
      shown.push_back(column);
  }
  std::ranges::stable_sort(shown, {}, place_of);
  for (std::size_t index = shown.size(); index > 1 && !main.are_sentences; --index) {
    if (total_width(shown, &ScreenColumn::width) > screen_columns && !shown[index - 1].is_needed())
      shown.erase(shown.begin() + static_cast<std::ptrdiff_t>(index - 1));
  }
  std::erase_if(all, [&](const ScreenColumn& column) {
    return std::ranges::count(shown, column.name, &ScreenColumn::name) > 0;
  });
  return shown;
}

}  // namespace

std::string brief_table(const Table& table, std::string_view how_to_get_all) {
  constexpr std::size_t most_lines_of_name = 3;
  constexpr std::size_t most_lines_of_text = 8;
  ScreenColumns others = screen_columns_of(table);
  if (total_width(others, &ScreenColumn::full_width) <= screen_columns) return whole_table(table);

  MainColumns main = main_columns(table);
  main.are_sentences = main.are_sentences && table.size() > 0;
  ScreenColumns shown = take_main_columns(others, main);
  for (ScreenColumn& column : shown)
    column.most_lines = is_function_column(column.name) ? most_lines_of_name : most_lines_of_text;
  TableWriter writer;
  main.are_sentences && !shown.empty() ? writer.write_paragraphs(shown) : writer.write_grid(shown);

  Texts left_out;
  Texts empty;
  for (const ScreenColumn& column : others) (column.is_empty() ? empty : left_out).push_back(column.name);
  Texts notes;
  if (!left_out.empty()) notes.push_back(fmt::format("Not shown: {}.", joined(left_out, ", ")));
  if (!empty.empty()) notes.push_back(fmt::format("Empty: {}.", joined(empty, ", ")));
  if (writer.has_cut) notes.push_back(fmt::format("Long text is cut at '{}'.", cut_mark));
  if (!left_out.empty() || writer.has_cut) notes.emplace_back(how_to_get_all);
  return writer.text + (notes.empty() ? "" : '\n' + hanging_text("", joined(notes, " ")));
}

std::string whole_table(const Table& table) {
  const ScreenColumns columns = screen_columns_of(table);
  TableWriter writer;
  total_width(columns, &ScreenColumn::width) <= screen_columns ? writer.write_grid(columns)
                                                               : writer.write_paragraphs(columns);
  return writer.text;
}

}  // namespace headroom
