#include "io/text/nesting.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"

namespace headroom {
namespace {

/// The place of the last quote of the string that opens at `at`. TOML also has 'literal' and """long""" ones.
std::size_t end_of_string(std::string_view text, std::size_t at) {
  const char quote = text[at];
  const bool is_long = text.substr(at).find_first_not_of(quote) >= 3;
  const std::string_view quotes = text.substr(at, is_long ? 3 : 1);
  at += quotes.size();
  while (at < text.size() && !text.substr(at).starts_with(quotes))
    at += text[at] == '\\' && quote == '"' ? 2 : 1;
  return is_long ? std::min(text.find_first_not_of(quote, at), text.size()) - 1 : at;
}

}  // namespace

void check_nesting(std::string_view file, std::string_view text) {
  constexpr int deepest = 100;
  int brackets = 0;
  int parts = 1;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (letter == '"' || letter == '\'') at = end_of_string(text, at);
    if (letter == '#') at = std::min(text.find('\n', at), text.size()) - 1;
    if (letter == '[' || letter == '{') ++brackets;
    if (letter == ']' || letter == '}') --brackets;
    if (letter == '.') ++parts;
    if (letter == ',' || letter == '=' || letter == '\n') parts = 1;
    if (std::max(brackets, parts) > deepest) {
      throw InputError("{}, line {}: lists, tables and dotted keys may be nested {} deep at most", file,
                       1 + std::ranges::count(text.substr(0, at), '\n'), deepest);
    }
  }
}

}  // namespace headroom
