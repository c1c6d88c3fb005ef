#include "io/experiment/words.hpp"

#include <optional>
#include <utility>

#include "analysis/base/error.hpp"

namespace headroom::experiment {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

}  // namespace

Texts split_words(std::string_view line) {
  Texts words;
  bool is_in_word = false;
  char quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    if (!quote && is_one_of(letter, " \t\r\n")) {
      is_in_word = false;
      continue;
    }
    if (!quote && is_one_of(letter, "<>|&;")) {
      throw InputError(
          R"(has '{}', but no shell reads it. Use the key 'input' for standard input, ["sh", "-c", "..."] for a )"
          "shell, or a list of words to pass it as text",
          letter);
    }
    if (!std::exchange(is_in_word, true)) words.emplace_back();
    const bool escapes = letter == '\\' && at + 1 < line.size() &&
                         (!quote || (quote == '"' && is_one_of(line[at + 1], "\"\\$`")));
    if (escapes) {
      words.back() += line[++at];
    } else if (quote ? letter == quote : is_one_of(letter, "'\"")) {
      quote = quote ? '\0' : letter;
    } else {
      words.back() += letter;
    }
  }
  if (quote) throw InputError("has a {} that is never closed. In a list of words, quotes are text", quote);
  return words;
}

}  // namespace headroom::experiment
