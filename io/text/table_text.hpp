#pragma once

#include <string>
#include <string_view>

#include "analysis/base/table.hpp"

namespace headroom {

enum class TableFormat { text, csv, json };

/// Aligned and rounded text for people; CSV and JSON at full precision. Absent values are "-", empty and
/// null. In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.
std::string format_table(const Table& table, TableFormat format);

/// A number for people: whole if it is whole, otherwise about four significant digits.
std::string readable_number(double value);

/// Replaces control characters, so that a name from a user's file cannot drive the terminal.
std::string printable(std::string_view text);

}  // namespace headroom
