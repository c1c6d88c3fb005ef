#include "io/experiment/words.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "analysis/base/error.hpp"
#include "io/text/letter_case.hpp"

namespace headroom::experiment {
namespace {

bool is_one_of(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

/// Levenshtein's distance.
std::size_t edits_between(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : lower_case(typed)) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const bool differs = letter != known[column - 1];
      diagonal =
          std::exchange(row[column], std::min({diagonal + differs, row[column] + 1, row[column - 1] + 1}));
    }
  }
  return row.back();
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

std::string nearest_word(std::string_view word, const Texts& candidates) {
  // An abbreviation or a longer form ("environment" for "env") is nearer than its count of edits says.
  return *std::ranges::min_element(candidates, {}, [&](const std::string& known) {
    return std::pair(!word.starts_with(known) && !known.starts_with(word), edits_between(word, known));
  });
}

}  // namespace headroom::experiment
