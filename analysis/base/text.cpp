#include "analysis/base/text.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <charconv>

namespace headroom {

Texts split(std::string_view text, char separator) {
  Texts parts(1);
  for (const char letter : text) {
    if (letter == separator) {
      parts.emplace_back();
    } else {
      parts.back() += letter;
    }
  }
  return parts;
}

Texts words_of(std::string_view text, std::string_view separators) {
  Texts words;
  for (std::size_t begin = 0; (begin = text.find_first_not_of(separators, begin)) != text.npos;) {
    const std::size_t end = std::min(text.find_first_of(separators, begin), text.size());
    words.emplace_back(text.substr(begin, end - begin));
    begin = end;
  }
  return words;
}

std::string joined(const Texts& parts, std::string_view separator) {
  return fmt::to_string(fmt::join(parts, separator));
}

std::string replaced(std::string text, std::string_view part, std::string_view replacement) {
  if (!contains(text, part)) return text;
  std::string result;
  result.reserve(text.size());
  std::string_view rest = text;
  for (std::size_t at = 0; (at = rest.find(part)) != rest.npos; rest.remove_prefix(at + part.size()))
    result.append(rest.substr(0, at)).append(replacement);
  result += rest;
  return result;
}

bool contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

std::string base_name(std::string_view path) { return std::string(path.substr(path.rfind('/') + 1)); }

std::optional<std::int64_t> leading_number(std::string_view text) {
  std::int64_t number = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), number).ec != std::errc{}) return std::nullopt;
  return number;
}

std::string utc_text(std::int64_t unix_s) { return fmt::format("{:%FT%TZ}", fmt::gmtime(unix_s)); }

}  // namespace headroom
