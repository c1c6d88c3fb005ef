#pragma once

#include <string>
#include <vector>

#include "io/report/document.hpp"

namespace headroom::report {

inline constexpr std::size_t most_runs_in_tables = 24;
inline constexpr std::size_t most_runs_in_charts = 8;

/// At most `most` rows, evenly spaced, the first and the last among them.
std::vector<Row> evenly_spaced(const std::vector<Row>& rows, std::size_t most);

/// Rows of `runs`: those that have rows in `table`, at most `most` of them.
std::vector<Row> shown_runs(const Tables& tables, std::string_view table, std::size_t most);

/// "r1 name", with the name shortened.
std::string run_label(const Row& run);
/// A column heading "r1", with the name on hover.
Text run_heading(const Row& run);

}  // namespace headroom::report
