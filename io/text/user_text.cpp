#include "io/text/user_text.hpp"

#include <algorithm>
#include <charconv>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/file/input_file.hpp"

namespace headroom {

std::string with_plain_blanks(std::string written) { return replaced(std::move(written), "\xC2\xA0", " "); }

std::string read_user_text(const std::filesystem::path& path, std::uint64_t most_bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string text = read_file(path, most_bytes);
  if (text.find('\0') != std::string::npos) {
    throw InputError("{} is not UTF-8 text (UTF-16, a workbook or an archive?); save it as CSV in UTF-8",
                     path.string());
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());
  return with_plain_blanks(std::move(text));
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find_first_of("\r\n"), text.size());
    lines.push_back(text.substr(0, end));
    text.remove_prefix(std::min(end + (text.substr(end).starts_with("\r\n") ? 2 : 1), text.size()));
  }
  return lines;
}

double parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  double number = absent;
  const auto [stop, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc{} && stop == text.data() + text.size() && std::isfinite(number) ? number : absent;
}

}  // namespace headroom
