#include "io/text/paragraph.hpp"

#include "analysis/base/text.hpp"
#include "io/text/table_text.hpp"

namespace headroom {

std::string paragraph_lines(std::string_view lead, std::string_view text, std::string_view indent) {
  constexpr std::size_t line_columns = 120;
  Texts lines{printable(lead)};
  bool is_first = true;
  for (const std::string& sentence : split(replaced(printable(text), ". ", ".\n"), '\n')) {
    const bool fits_a_line = indent.size() + sentence.size() <= line_columns;
    for (const std::string& piece : fits_a_line ? Texts{sentence} : words_of(sentence)) {
      if (lines.back().size() + 1 + piece.size() > line_columns) {
        lines.push_back(std::string(indent) + piece);
      } else {
        lines.back() += (is_first && trimmed(lead).empty() ? "" : " ") + piece;
      }
      is_first = false;
    }
  }
  return joined(lines, "\n") + '\n';
}

}  // namespace headroom
