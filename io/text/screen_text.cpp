#include "io/text/screen_text.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>
#include <vector>

#include "analysis/base/text.hpp"
#include "io/text/utf8.hpp"

namespace headroom {
namespace {

struct Letter {
  char32_t code;
  std::size_t bytes;
};

/// Of valid UTF-8.
Letter first_letter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1};
  const std::size_t bytes = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
  char32_t code = lead & (0x7fU >> bytes);
  for (const char byte : text.substr(1, bytes - 1))
    code = code << 6 | (static_cast<unsigned char>(byte) & 0x3fU);
  return {code, std::min(bytes, text.size())};
}

bool is_control(char32_t code) {
  // The last two ranges have the line separators and the marks of direction.
  return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
         (code >= 0x2066 && code <= 0x2069);
}

/// Whatever the user's locale. A letter that the C library does not know may be wide.
std::size_t letter_width(char32_t code) {
  constexpr char32_t first_accent = 0x300;
  if (code < first_accent) return 1;
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(unicode);
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return width < 0 ? 2 : static_cast<std::size_t>(width);
}

/// The bytes that fit the width; at least one letter.
std::size_t fitting_bytes(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  for (std::size_t used = 0; end < text.size();) {
    const Letter letter = first_letter(text.substr(end));
    used += letter_width(letter.code);
    if (used > width && end > 0) break;
    end += letter.bytes;
  }
  return end;
}

std::size_t line_end(std::string_view text, std::size_t width) {
  const std::size_t end = fitting_bytes(text, width);
  if (end == text.size()) return end;
  const std::size_t blank = text.rfind(' ', end);
  const bool has_blank = blank != std::string_view::npos && text.find_first_not_of(' ') < blank;
  if (has_blank &&
      width_of(text.substr(blank + 1, std::min(text.find(' ', blank + 1) - blank - 1, 4 * width))) <= width)
    return blank;
  for (const char* marks : {" /:;,<(", "_"}) {
    const std::size_t mark = text.find_last_of(marks, end - 1);
    if (mark != std::string_view::npos && mark >= end / 2) return mark + 1;
  }
  return end;
}

}  // namespace

std::string screen_text(std::string_view text) {
  const std::string valid = valid_utf8(std::string(text));
  std::string shown;
  for (std::string_view rest = valid; !rest.empty();) {
    const Letter letter = first_letter(rest);
    shown += is_control(letter.code) ? " " : rest.substr(0, letter.bytes);
    rest.remove_prefix(letter.bytes);
  }
  return shown;
}

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  while (!text.empty()) {
    const Letter letter = first_letter(text);
    width += letter_width(letter.code);
    text.remove_prefix(letter.bytes);
  }
  return width;
}

Texts wrapped(std::string_view text, std::size_t width, std::size_t most_lines) {
  Texts lines;
  text = text.substr(0, text.find_last_not_of(' ') + 1);
  do {
    const bool is_cut = lines.size() + 1 == most_lines && width_of(text) > width;
    const std::size_t end = line_end(text, is_cut ? width - std::min(width, cut_mark.size()) : width);
    std::string& line = lines.emplace_back(text.substr(0, end));
    line.erase(line.find_last_not_of(' ') + 1);
    if (is_cut) line += cut_mark;
    text.remove_prefix(is_cut ? text.size() : std::min(text.find_first_not_of(' ', end), text.size()));
  } while (!text.empty());
  return lines;
}

std::string end_of(std::string_view text, std::size_t width) {
  std::size_t left = width_of(text);
  if (left <= width) return std::string(text);
  while (!text.empty() && left + cut_mark.size() > width) {
    const Letter letter = first_letter(text);
    left -= letter_width(letter.code);
    text.remove_prefix(letter.bytes);
  }
  return std::string(cut_mark).append(text);
}

std::string hanging_text(std::string_view lead, std::string_view text, std::size_t most_lines) {
  const std::size_t indent = std::min(width_of(lead), screen_columns / 2);
  const Texts lines = wrapped(screen_text(text), screen_columns - indent, most_lines);
  return std::string(lead) + joined(lines, '\n' + std::string(indent, ' ')) + '\n';
}

std::string fitted_lines(std::string_view text) {
  constexpr std::string_view indent = "    ";
  Texts lines;
  for (const std::string& given : split(text, '\n')) {
    const std::string line = screen_text(given);
    const bool fits = width_of(line) <= screen_columns;
    lines.push_back(fits ? line
                         : joined(wrapped(line, screen_columns - indent.size()), '\n' + std::string(indent)));
  }
  return joined(lines, "\n");
}

}  // namespace headroom
