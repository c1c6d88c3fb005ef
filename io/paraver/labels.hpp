#pragma once

#include <filesystem>
#include <string_view>

#include "analysis/model/trace.hpp"

namespace headroom::paraver {

/// X.pcf for X.prv or X.prv.gz, if `extension` is ".pcf".
std::filesystem::path side_file(std::filesystem::path trace, std::string_view extension);

/// The labels in the .pcf and .row beside a trace; either may be missing.
TraceLabels read_labels(const std::filesystem::path& trace, Diagnostics& diagnostics);

}  // namespace headroom::paraver
