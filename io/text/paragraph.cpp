#include "io/text/paragraph.hpp"

#include "analysis/base/text.hpp"
#include "io/text/screen_text.hpp"

namespace headroom {

std::string paragraph_lines(std::string_view lead, std::string_view text, std::string_view indent) {
  Texts lines = wrapped(screen_text(trimmed(lead)), screen_columns - indent.size());
  lines.front().insert(0, lead.substr(0, lead.find_first_not_of(' ')));
  for (const std::string& sentence : split(replaced(screen_text(text), ". ", ".\n"), '\n')) {
    if (width_of(lines.back()) + 1 + width_of(sentence) <= screen_columns) {
      lines.back() += ' ' + sentence;
      continue;
    }
    for (const std::string& line : wrapped(sentence, screen_columns - indent.size()))
      lines.push_back(std::string(indent) + line);
  }
  return joined(lines, "\n") + '\n';
}

}  // namespace headroom
