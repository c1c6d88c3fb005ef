#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "analysis/base/text.hpp"

namespace headroom {

struct SourceRange {
  std::string file;  ///< its base name
  std::int64_t first_line = 0, last_line = 0;
};

/// Of the `source` column of a table, which is "heat.c:12" or "heat.c:12-40".
inline std::optional<SourceRange> source_range(std::string_view source) {
  const std::size_t colon = source.rfind(':');
  if (colon == std::string_view::npos) return std::nullopt;
  const std::string_view lines = source.substr(colon + 1);
  const std::optional<std::int64_t> first = leading_number(lines);
  // Without a dash, this is the first line again.
  const std::optional<std::int64_t> last = leading_number(lines.substr(lines.find('-') + 1));
  if (!first || !last || *first < 1 || *last < *first || *last > INT32_MAX) return std::nullopt;
  return SourceRange{base_name(source.substr(0, colon)), *first, *last};
}

}  // namespace headroom
