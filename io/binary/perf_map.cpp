#include "io/binary/perf_map.hpp"

#include <charconv>
#include <iterator>
#include <optional>

#include "analysis/base/text.hpp"
#include "io/text/user_text.hpp"

namespace headroom {
namespace {

/// Takes the number and the blanks after it off the line. Java writes 0x before it.
std::optional<std::uint64_t> take_hex_field(std::string_view& line) {
  if (line.starts_with("0x") || line.starts_with("0X")) line.remove_prefix(2);
  std::uint64_t number = 0;
  const auto [end, error] = std::from_chars(line.data(), line.data() + line.size(), number, 16);
  line.remove_prefix(static_cast<std::size_t>(end - line.data()));
  if (error != std::errc() || !(line.starts_with(' ') || line.starts_with('\t'))) return std::nullopt;
  line = trimmed(line);
  return number;
}

}  // namespace

PerfMap::PerfMap(std::string_view text) {
  for (std::size_t number = 0; std::string_view line : lines_of(text)) {
    ++number;
    if (line = trimmed(line); line.empty()) continue;
    const std::optional<std::uint64_t> begin = take_hex_field(line);
    const std::optional<std::uint64_t> size = take_hex_field(line);
    if (!begin || !size || *size > UINT64_MAX - *begin) {
      if (first_bad_line_ == 0) first_bad_line_ = number;
    } else if (*size > 0) {
      const auto after = name_from_.try_emplace(*begin + *size, name_at(*begin + *size)).first;
      name_from_.emplace_hint(name_from_.erase(name_from_.lower_bound(*begin), after), *begin, line);
    }
  }
}

std::string_view PerfMap::name_at(std::uint64_t address) const {
  return std::prev(name_from_.upper_bound(address))->second;
}

}  // namespace headroom
