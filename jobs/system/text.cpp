#include "jobs/system/text.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include "analysis/base/text.hpp"

namespace headroom::jobs {

void append(Texts& words, const Texts& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string text_of(const std::filesystem::path& path) {
  const int file = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string text;
  std::array<char, 4096> piece;
  for (ssize_t count = 0; (count = TEMP_FAILURE_RETRY(::read(file, piece.data(), piece.size()))) > 0;)
    text.append(piece.data(), static_cast<std::size_t>(count));
  ::close(file);
  return std::string(trimmed(text));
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
