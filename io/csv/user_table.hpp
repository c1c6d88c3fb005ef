#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

struct WantedColumn {
  /// Lower-case headings that mean this column; the first that the table has is taken.
  Texts headings;
  bool is_required = true;
};

/// A tool's table may have no rows, and its points are decimal marks, never separators of thousands.
enum class WrittenBy { person, tool };

/// Some columns of a table as people save them: separated by commas, semicolons, tabs or bars, under a header
/// in any letter case, with title lines above it, empty rows, comments and decimal commas. Columns are
/// numbered as they were asked for.
class UserTable {
 public:
  /// Fails unless the text has a header with the required columns, and a row under it.
  UserTable(std::string file, std::string_view text, const std::vector<WantedColumn>& wanted,
            WrittenBy writer = WrittenBy::person);

  std::size_t size() const { return lines_.size(); }
  /// All headings as written, wanted or not.
  const Texts& header() const { return header_; }
  /// The line on which a row ends, from 1.
  std::size_t line(std::size_t row) const { return lines_[row]; }
  bool has(std::size_t column) const { return !headings_[column].empty(); }
  /// Empty cells for a column that the table lacks.
  const Texts& texts(std::size_t column) const { return cells_[column]; }
  /// Empty cells, NA and NaN are absent. Fails on other text, and where a separator could group thousands.
  Reals numbers(std::size_t column) const;

  /// Such as "times.csv, line 7: seconds is '-3'".
  std::string describe(std::size_t row, std::size_t column) const;

 private:
  void check_decimal_marks(std::size_t column) const;

  std::string file_;
  WrittenBy writer_;
  char separator_ = ',';
  Texts header_;
  Texts headings_;
  std::vector<Texts> cells_;
  std::vector<std::size_t> lines_;
};

}  // namespace headroom
