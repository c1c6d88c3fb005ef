#pragma once

#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

// Tables as aligned text that fits the screen. A table that fits is shown whole, with one line for each row.

namespace headroom {

/// Of a table that does not fit, the main columns, with long text wrapped and the longest cut. A last
/// paragraph names what is missing, and ends with `how_to_get_all`.
std::string brief_table(const Table& table,
                        std::string_view how_to_get_all = "--format csv gives everything.");

/// All columns, and all of their text. If they do not fit side by side, each row is a paragraph.
std::string whole_table(const Table& table);

}  // namespace headroom
