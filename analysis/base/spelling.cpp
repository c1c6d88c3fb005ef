#include "analysis/base/spelling.hpp"

#include <algorithm>
#include <cctype>
#include <numeric>
#include <ranges>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "analysis/base/text.hpp"

namespace headroom {
namespace {

std::string comparable_word(std::string_view word) {
  constexpr std::size_t longest = 200;
  std::string lower(word.substr(0, longest));
  for (char& letter : lower) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return lower;
}

/// Levenshtein's distance.
std::size_t edits_between(std::string_view typed, std::string_view known) {
  std::vector<std::size_t> row(known.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : typed) {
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

Texts nearest_words(std::string_view typed, const Texts& candidates, std::size_t count) {
  const std::string word = comparable_word(typed);
  std::vector<std::tuple<bool, std::size_t, std::size_t>> by_distance;
  for (const std::string& candidate : candidates) {
    const std::string known = comparable_word(candidate);
    // A part or a longer form ("environment" for "env") is nearer than its count of edits says.
    const bool is_akin = word.starts_with(known) || known.starts_with(word) || contains(known, "::" + word);
    const std::size_t edits =
        std::min(edits_between(word, known), 1 + edits_between(word, known.substr(known.rfind(':') + 1)));
    by_distance.emplace_back(!is_akin, edits, by_distance.size());
  }
  std::ranges::sort(by_distance);
  Texts nearest;
  for (const auto& entry : by_distance | std::views::take(count))
    nearest.push_back(candidates[std::get<2>(entry)]);
  return nearest;
}

}  // namespace headroom
