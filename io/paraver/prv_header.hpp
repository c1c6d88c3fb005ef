#pragma once

#include <filesystem>
#include <vector>

#include "analysis/model/trace.hpp"
#include "io/file/line_reader.hpp"

namespace headroom::paraver {

/// Whether this is a file that starts as a .prv does, plain or in gzip.
bool is_trace(const std::filesystem::path& path);

/// Reads the first line and the communicators, and the .pcf and .row beside the trace. Leaves `reader` at the
/// first record.
TraceHeader read_header(const std::filesystem::path& path, LineReader& reader, Diagnostics& diagnostics);

}  // namespace headroom::paraver
