#include "io/csv/user_table.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/spirit/home/x3.hpp>
#include <map>
#include <optional>

#include "analysis/base/error.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/table_text.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
namespace {

/// The cells of a whole row (RFC 4180), without the blanks around them; none if a quote is out of place.
std::optional<Texts> cells_in(std::string_view row, char separator) {
  namespace x3 = boost::spirit::x3;
  const auto blanks = x3::omit[*((x3::lit(' ') | '\t') - separator)];
  const auto quoted = '"' >> *(~x3::char_('"') | ('"' >> x3::char_('"'))) >> '"' >> blanks;
  const auto plain = *(~x3::char_('"') - separator);
  const auto cell = x3::rule<struct CsvCell, std::string>() = blanks >> (quoted | plain);
  Texts cells;
  if (!x3::parse(row.begin(), row.end(), (cell % separator) >> x3::eoi, cells)) return std::nullopt;
  for (std::string& text : cells) {
    text.erase(text.find_last_not_of(" \t") + 1);
    text.erase(0, text.find_first_not_of(' '));
  }
  return cells;
}

/// Fed a line at a time, so that a message can name it.
class RowParser {
 public:
  explicit RowParser(char separator) : separator_(separator) {}

  /// The row that ends on this line; none if the line is bad, or ends inside quotes.
  Texts feed(std::string_view line) {
    const bool started_in_quotes = !open_row_.empty();
    const bool ends_in_quotes = started_in_quotes != (std::ranges::count(line, '"') % 2 == 1);
    open_row_ += line;
    if (ends_in_quotes) {
      has_failed_ = !started_in_quotes && !cells_in(open_row_ + '"', separator_);
      open_row_ += '\n';
      return {};
    }
    std::optional<Texts> cells = cells_in(std::exchange(open_row_, {}), separator_);
    has_failed_ = !cells;
    return std::move(cells).value_or(Texts());
  }
  bool has_failed() const { return has_failed_; }
  bool ends_outside_quotes() const { return open_row_.empty(); }

 private:
  char separator_;
  std::string open_row_;
  bool has_failed_ = false;
};

struct Header {
  std::size_t line = 0;  ///< from 0
  char separator = ',';
  Texts fields;
  /// Of each wanted column among the fields.
  std::vector<std::optional<std::size_t>> positions;
};

/// Equal headings are in the order of their columns.
using PositionsByHeading = std::multimap<std::string, std::size_t>;

PositionsByHeading positions_by_heading(const Texts& fields) {
  PositionsByHeading positions;
  for (const std::string& field : fields) positions.emplace(lower_case(field), positions.size());
  return positions;
}

std::optional<std::size_t> position_of(const WantedColumn& column, const PositionsByHeading& positions) {
  for (const std::string& heading : column.headings) {
    if (positions.contains(heading)) return positions.lower_bound(heading)->second;
  }
  return std::nullopt;
}

/// The first line that, under some separator, names every required column.
Header find_header(const std::string& file, const std::vector<std::string_view>& lines,
                   const std::vector<WantedColumn>& wanted) {
  constexpr std::size_t most_title_lines = 100;
  Texts fewest_missing;
  for (std::size_t line = 0; line < std::min(lines.size(), most_title_lines); ++line) {
    for (const char separator : {',', ';', '\t', '|'}) {
      Header header{line, separator, RowParser(separator).feed(lines[line]), {}};
      const PositionsByHeading positions = positions_by_heading(header.fields);
      Texts missing;
      for (const WantedColumn& column : wanted) {
        header.positions.push_back(position_of(column, positions));
        if (column.is_required && !header.positions.back()) missing.push_back(column.headings.front());
      }
      if (missing.empty()) return header;
      if (fewest_missing.empty() || missing.size() < fewest_missing.size()) fewest_missing = missing;
    }
  }
  if (lines.empty()) throw InputError("{} is empty; expected a table with a header line", file);
  throw InputError("{}: expected a header line with the column '{}', separated by commas, semicolons or tabs",
                   file, fmt::join(fewest_missing, "' and the column '"));
}

bool holds_no_data(const Texts& row, const Header& header) {
  const bool is_comment =
      !row.empty() && row.front().starts_with('#') &&
      (row.size() == 1 || row.front().starts_with("# ") || row.size() < header.fields.size());
  return is_comment || row == header.fields || std::ranges::all_of(row, &std::string::empty);
}

/// Short rows are filled up with empty cells, which take memory but no room in the file.
void check_cell_count(const std::string& file, std::size_t cells, std::size_t bytes) {
  constexpr std::size_t free_cells = 1'000'000;
  constexpr std::size_t cells_per_byte = 4;
  if (cells <= free_cells + cells_per_byte * bytes) return;
  throw InputError(
      "{}: its rows are so much shorter than its header that it passes the limit of {} cells for each byte",
      file, cells_per_byte);
}

/// 1,234 and 12.345 could; 0,125 and 1234,567 could not.
bool could_group_thousands(std::string_view number) {
  const std::size_t mark = number.find_first_of(",.");
  return mark >= 1 && mark <= 3 && number.size() == mark + 4 && number.front() != '0' &&
         number.find_first_not_of("0123456789", mark + 1) == std::string_view::npos;
}

}  // namespace

UserTable::UserTable(std::string file, std::string_view text, const std::vector<WantedColumn>& wanted,
                     WrittenBy writer)
    : file_(std::move(file)), writer_(writer), cells_(wanted.size()) {
  const std::vector<std::string_view> lines = lines_of(text);
  const Header header = find_header(file_, lines, wanted);
  separator_ = header.separator;
  header_ = header.fields;
  const PositionsByHeading positions = positions_by_heading(header_);
  for (const auto& position : header.positions) {
    const std::string& heading = headings_.emplace_back(position ? lower_case(header.fields[*position]) : "");
    if (position && positions.count(heading) > 1) {
      throw InputError("{}, line {}: two columns are headed '{}'; rename one", file_, header.line + 1,
                       heading);
    }
  }

  RowParser parser(separator_);
  for (std::size_t line = header.line + 1; line < lines.size(); ++line) {
    Texts row = parser.feed(lines[line]);
    if (parser.has_failed()) {
      throw InputError("{}, line {}: a stray quote; put the cell in quotes and double those inside", file_,
                       line + 1);
    }
    if (holds_no_data(row, header)) continue;
    while (row.back().empty()) row.pop_back();
    if (row.size() > header.fields.size()) {
      throw InputError(
          "{}, line {}: {} cells under a header of {}; a cell with '{}' in it, such as a number with a "
          "decimal comma, needs quotes",
          file_, line + 1, row.size(), header.fields.size(), separator_);
    }
    for (std::size_t column = 0; const auto& position : header.positions) {
      cells_[column++].push_back(position && *position < row.size() ? row[*position] : "");
    }
    check_cell_count(file_, size() * wanted.size(), text.size());
    lines_.push_back(line + 1);
  }
  if (!parser.ends_outside_quotes()) {
    throw InputError("{}: a quote after line {} is never closed", file_,
                     size() > 0 ? lines_.back() : header.line + 1);
  }
  if (lines_.empty() && writer == WrittenBy::person)
    throw InputError("{} has no rows under its header", file_);
}

Reals UserTable::numbers(std::size_t column) const {
  const Texts missing_marks{"", "-", "na", "n/a", "#n/a", "nan", "null", "none"};
  Reals numbers;
  for (std::string cell : cells_[column]) {
    std::ranges::replace(cell, ',', '.');
    const double number = parse_number(cell);
    if (is_absent(number) && std::ranges::count(missing_marks, lower_case(cell)) == 0) {
      throw InputError("{}; expected a number, without a unit or a thousands separator",
                       describe(numbers.size(), column));
    }
    numbers.push_back(number);
  }
  check_decimal_marks(column);
  return numbers;
}

std::string UserTable::describe(std::size_t row, std::size_t column) const {
  constexpr std::size_t longest_quotation = 60;
  return fmt::format("{}, line {}: {} is '{}'", file_, lines_[row], headings_[column],
                     printable(cells_[column][row].substr(0, longest_quotation)));
}

/// A mark is decimal if it is the only one in its column, and some cell or the separator shows that it is.
void UserTable::check_decimal_marks(std::size_t column) const {
  const Texts& cells = cells_[column];
  const auto first_with = [&](char mark) {
    return static_cast<std::size_t>(
        std::ranges::find_if(cells, [&](const std::string& cell) { return cell.find(mark) != cell.npos; }) -
        cells.begin());
  };
  const std::size_t comma = first_with(',');
  const std::size_t point = first_with('.');
  if (std::max(comma, point) < size()) {
    throw InputError("{}, but line {} has a decimal point; use one decimal mark and no thousands separator",
                     describe(comma, column), lines_[point]);
  }
  const bool is_comma = comma < size();
  if (!is_comma && (point == size() || separator_ != ';' || writer_ == WrittenBy::tool)) return;
  if (writer_ == WrittenBy::tool && separator_ == ';') return;

  bool has_whole_number = false;
  for (const std::string& cell : cells) {
    const bool has_mark = cell.find_first_of(",.") != std::string::npos;
    if (has_mark && !could_group_thousands(cell)) return;
    has_whole_number = has_whole_number || !is_absent(has_mark ? absent : parse_number(cell));
  }
  if (has_whole_number || separator_ != ';') {
    throw InputError(
        "{}, which may hold a decimal mark or a thousands separator; write thousands without one, or "
        "give the number a fourth decimal",
        describe(std::min(comma, point), column));
  }
}

}  // namespace headroom
