#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

namespace headroom {

/// A view into `text`. Inline, because trace readers call it for every line.
inline std::string_view trimmed(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(blanks)));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

/// Keeps empty parts.
Texts split(std::string_view text, char separator);
/// Leaves out empty parts.
Texts words_of(std::string_view text, std::string_view separators = " \t\n\v\f\r");
std::string joined(const Texts& parts, std::string_view separator);
/// Every `part`, which must not be empty, in time linear in the text.
std::string replaced(std::string text, std::string_view part, std::string_view replacement);
bool contains(std::string_view text, std::string_view part);
/// What follows the last slash.
std::string base_name(std::string_view path);

/// The whole number with which `text` starts.
std::optional<std::int64_t> leading_number(std::string_view text);

/// Such as "2000-01-31T23:59:00Z".
std::string utc_text(std::int64_t unix_s);

/// `names` are in the order of the enumerators.
template <class Enum>
std::optional<Enum> enum_named(std::span<const std::string_view> names, std::string_view name) {
  const auto found = std::ranges::find(names, name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace headroom
