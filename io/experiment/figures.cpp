#include "io/experiment/figures.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <regex>

#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"
#include "io/text/table_text.hpp"
#include "io/text/user_text.hpp"

namespace headroom::experiment {
namespace {

// The library recurses for each character of a pattern and of a match, so both are bounded.
constexpr std::size_t longest_pattern = 500;
constexpr std::size_t longest_line = 2000;

double figure_in_line(std::string_view line, const std::regex& pattern) {
  std::cmatch match;
  line = line.substr(0, longest_line);
  if (!std::regex_search(line.data(), line.data() + line.size(), match, pattern)) return absent;
  std::string number(trimmed(match.str(1)));
  std::ranges::replace_if(
      number, [](char letter) { return letter == 'D' || letter == 'd'; }, 'e');  // Fortran
  return parse_number(number);
}

}  // namespace

std::string fault_of_pattern(const std::string& pattern) {
  if (pattern.size() > longest_pattern) return fmt::format("may have {} characters at most", longest_pattern);
  try {
    if (std::regex(pattern).mark_count() > 0) return {};
    return R"(needs parentheses around the number, as in 'GFLOP/s: (\S+)')";
  } catch (const std::regex_error& error) {
    return fmt::format("is no regular expression: {}", printable(error.what()));
  }
}

double figure_in_log(const Figure& figure, const std::filesystem::path& log) {
  constexpr std::uint64_t piece_bytes = 1 << 20;
  if (!std::filesystem::is_regular_file(log)) return absent;
  const std::regex pattern(figure.pattern);
  const InputFile file(log);
  // A figure comes last, and the log may be huge. So it is read from its end.
  for (std::uint64_t end = file.size(); end > 0;) {
    std::uint64_t begin = end - std::min(end, piece_bytes);
    std::string piece = file.read(begin, end - begin);
    if (const std::size_t cut = piece.find('\n'); begin > 0 && cut < piece.size() - 1) {
      piece.erase(0, cut + 1);
      begin += cut + 1;
    }
    const std::vector<std::string_view> lines = lines_of(piece);
    for (const std::string_view line : std::views::reverse(lines)) {
      const bool is_ours = line.starts_with("headroom: ") ||
                           (begin == 0 && line.data() == piece.data() && line.starts_with("+ "));
      if (const double value = is_ours ? absent : figure_in_line(line, pattern); !is_absent(value))
        return value;
    }
    end = begin;
  }
  return absent;
}

}  // namespace headroom::experiment
