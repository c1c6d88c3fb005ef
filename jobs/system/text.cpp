#include "jobs/system/text.hpp"

#include <algorithm>
#include <fstream>
#include <sstream>

#include "analysis/base/text.hpp"

namespace headroom::jobs {

void append(Texts& words, const Texts& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string text_of(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return std::string(trimmed(text.str()));
}

std::string shell_word(std::string_view text) {
  const auto is_plain = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) || contains("_-+=/.,:@%", {&letter, 1});
  };
  if (!text.empty() && std::ranges::all_of(text, is_plain)) return std::string(text);
  return "'" + replaced(std::string(text), "'", R"('\'')") + "'";
}

std::string shell_words(const Texts& words) {
  Texts quoted;
  for (const std::string& word : words) quoted.push_back(shell_word(word));
  return joined(quoted, " ");
}

}  // namespace headroom::jobs
