#pragma once

#include <string>
#include <string_view>

namespace headroom::vtune {

/// A report's table as delimited text, with every row on its old line. A table in columns, which has a line
/// of dashes under its header, is cut at those. VTune's own messages become empty lines.
std::string delimited_table(const std::string& file, std::string_view text);

/// The first cell of a report's header line in lower case, or else its cell "function": what the rows are
/// grouped by. Empty for another line.
std::string grouping_in(std::string_view line);

/// From "1.062s", "1,062" or "1,868.632s"; absent for other text.
double parse_seconds(std::string text);

}  // namespace headroom::vtune
