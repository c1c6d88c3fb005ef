#include "io/report/render/escape.hpp"

#include <fmt/core.h>

#include "analysis/base/text.hpp"
#include "io/text/table_text.hpp"
#include "io/text/utf8.hpp"

namespace headroom::report {

std::string html_text(std::string_view text) {
  std::string escaped;
  for (const char letter : valid_utf8(std::string(text))) {
    switch (letter) {
      case '&':
        escaped += "&amp;";
        break;
      case '<':
        escaped += "&lt;";
        break;
      case '>':
        escaped += "&gt;";
        break;
      case '"':
        escaped += "&quot;";
        break;
      case '\t':
      case '\n':
        escaped += letter;
        break;
      default:
        escaped += static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
    }
  }
  return escaped;
}

std::string json_text(std::string_view text, std::size_t limit_bytes) {
  return valid_utf8(shortened(text, limit_bytes));
}

std::string json_element(std::string_view kind, const std::string& json) {
  return fmt::format(R"(<script type="application/json" class="{}">{}</script>)", kind,
                     replaced(json, "<", "\\u003c"));
}

std::string markdown_text(std::string_view text) {
  constexpr std::string_view special = "\\`*_[]<>|#&~$@!";
  std::string escaped;
  for (const char letter : valid_utf8(printable(text))) {
    // Forges make links of "www." and "://".
    const bool starts_link =
        (letter == '.' && escaped.ends_with("www")) || (letter == '/' && escaped.ends_with(':'));
    if (starts_link || special.find(letter) != std::string_view::npos) escaped += '\\';
    escaped += letter;
  }
  return escaped;
}

std::string shortened(std::string_view text, std::size_t limit_bytes) {
  if (text.size() <= limit_bytes) return std::string(text);
  const auto start_of_letter = [&](std::size_t offset) {
    while (offset > 0 && (static_cast<unsigned char>(text[offset]) & 0xc0) == 0x80) --offset;
    return offset;
  };
  return std::string(text.substr(0, start_of_letter(limit_bytes / 2))) + "…" +
         std::string(text.substr(start_of_letter(text.size() - limit_bytes / 2)));
}

}  // namespace headroom::report
