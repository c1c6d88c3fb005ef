#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

namespace headroom {

/// The module of all functions that perf maps name.
inline constexpr std::string_view generated_code_name = "[generated code]";

/// The names that a runtime gave to the code that it generated. A line is "START SIZE NAME", with both
/// numbers in hexadecimal. Where lines overlap, the later one counts.
class PerfMap {
 public:
  /// Keeps views into `text`.
  explicit PerfMap(std::string_view text);

  /// Empty if no line covers the address. It may hold any bytes.
  std::string_view name_at(std::uint64_t address) const;
  /// Counted from 1; 0 if all lines are sound.
  std::size_t first_bad_line() const { return first_bad_line_; }

 private:
  /// Each holds up to the next.
  std::map<std::uint64_t, std::string_view> name_from_{{0, {}}};
  std::size_t first_bad_line_ = 0;
};

}  // namespace headroom
