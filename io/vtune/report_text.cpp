
#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"
#include "io/text/letter_case.hpp"
#include "io/text/user_text.hpp"
#include "io/vtune/result.hpp"

namespace headroom::vtune {
namespace {

bool holds_any(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts, [&](std::string_view part) { return text.find(part) != text.npos; });
}

bool is_rule(std::string_view line) {
  return line.find("-  -") != line.npos && line.find_first_not_of("- \t") == line.npos;
}

bool is_tool_message(std::string_view line) {
  const std::string_view sender = line.substr(0, line.find(':'));
  const std::string_view rest = line.substr(sender.size());
  // A row's function may be in a namespace of such a name.
  return (sender == "vtune" || sender == "amplxe" || sender == "war") && !rest.empty() &&
         !rest.starts_with("::");
}

/// Nothing if some text crosses from one column into the next.
std::optional<std::string> cut_at_rule(std::string_view line, std::string_view rule) {
  Texts cells(1);
  std::size_t column = 0;
  for (const char letter : line) {
    const bool continues_character = (letter & 0xC0) == 0x80;
    if (!continues_character) {
      const bool is_gap = column < rule.size() && rule[column] != '-';
      if (is_gap && letter != ' ') return std::nullopt;
      if (is_gap && column > 0 && rule[column - 1] == '-') cells.emplace_back();
      ++column;
    }
    cells.back().append(letter == '"' ? 2 : 1, letter);
  }
  std::string row;
  for (const std::string& cell : cells) row += (row.empty() ? "\"" : "\t\"") + cell + '"';
  return row;
}

}  // namespace

std::string delimited_table(const std::string& file, std::string_view text) {
  const std::vector<std::string_view> lines = lines_of(text);
  const auto header =
      std::ranges::find_if(lines, [](std::string_view line) { return !grouping_in(line).empty(); });
  const auto below =
      std::find_if(header == lines.end() ? header : header + 1, lines.end(),
                   [](std::string_view line) { return line.find_first_not_of(" \t") != line.npos; });
  const std::string_view rule =
      below != lines.end() && is_rule(*below) ? below->substr(0, below->rfind('-') + 1) : "";
  std::string table(static_cast<std::size_t>(header - lines.begin()), '\n');
  for (auto line = header; line != lines.end() && !line->starts_with("Index by function name"); ++line) {
    if (!is_tool_message(*line) && !is_rule(*line) && line->find_first_not_of(" \t\f") != line->npos) {
      const std::optional<std::string> row = rule.empty() ? std::string(*line) : cut_at_rule(*line, rule);
      if (!row) {
        throw InputError(
            "{}, line {}: the text does not keep to the columns that the dashes mark; export the "
            "report again with '-format csv'",
            file, line - lines.begin() + 1);
      }
      table += *row;
    }
    table += '\n';
  }
  return table;
}

std::string grouping_in(std::string_view line) {
  std::string lower = lower_case(line);
  if (!holds_any(lower, {"cpu time", "hardware event count", "cpu_clk_unhalted", "clockticks"})) return {};
  for (std::size_t at = 0; (at = lower.find("  ", at)) != std::string::npos;) lower.replace(at, 2, "\t");
  std::erase(lower, '"');
  Texts cells(1);
  for (const char letter : lower) {
    if (std::string_view(",;\t|").find(letter) != std::string_view::npos) {
      cells.emplace_back();
    } else if (letter != ' ' || !cells.back().empty()) {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) cell.erase(cell.find_last_not_of(' ') + 1);
  std::erase(cells, "");
  const Texts known{"function",    "function stack", "source function", "source function stack",
                    "index",       "module",         "process",         "thread",
                    "package",     "core",           "physical core",   "logical core",
                    "source file", "source line",    "address",         "basic block",
                    "task type",   "openmp region"};
  const std::string first = cells.front().substr(0, cells.front().find(" / "));
  if (first == "index") return std::ranges::count(cells, "cpu time:self") > 0 ? first : "";
  if (first.find("function") == std::string::npos && std::ranges::count(cells, "function") > 0)
    return "function";
  return cells.size() > 1 && std::ranges::count(known, first) > 0 ? cells.front() : "";
}

double parse_seconds(std::string text) {
  if (text.ends_with('s')) text.pop_back();
  const std::size_t mark = text.find_last_of(".,");
  if (mark != std::string::npos) {
    const char grouping = text[mark] == '.' ? ',' : '.';
    text[mark] = '#';
    std::erase(text, grouping);
    std::ranges::replace(text, '#', '.');
  }
  return parse_number(text);
}

ReportKind report_kind(const std::filesystem::path& file) {
  if (!is_regular_file(file)) return ReportKind::none;
  constexpr std::size_t head_bytes = 256 << 10;
  constexpr std::size_t most_title_lines = 100;
  std::string head = with_plain_blanks(InputFile(file).read(0, head_bytes));
  // UTF-16 is recognised, so that it is refused for what it is.
  const bool is_utf16 = head.starts_with("\xFF\xFE") || head.starts_with("\xFE\xFF");
  if (!is_utf16 && head.find('\0') != std::string::npos) return ReportKind::none;
  std::erase_if(head, [](char letter) { return letter == '\0' || (letter & 0x80) != 0; });
  if (!head.starts_with('<') &&
      holds_any(lower_case(head), {"collection and platform info", "hierarchy level", "parallel region time",
                                   "effective cpu utilization", "effective physical core utilization"}))
    return ReportKind::summary;
  std::vector<std::string_view> lines = lines_of(head);
  lines.resize(std::min(lines.size(), most_title_lines));
  const bool has_header =
      std::ranges::any_of(lines, [](std::string_view line) { return !grouping_in(line).empty(); });
  return has_header ? ReportKind::table : ReportKind::none;
}

}  // namespace headroom::vtune
