#pragma once

#include <string_view>

#include "analysis/base/table.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {

/// Writes to standard output; fails if the text does not arrive, as on a full disk.
void print_result(std::string_view text);

/// One line of progress, warning or error on standard error, after "headroom: ".
void print_message(std::string_view message);

/// One message for each row of a `diagnostics` table.
void print_diagnostics(const std::vector<DiagnosticRow>& diagnostics);

}  // namespace headroom
