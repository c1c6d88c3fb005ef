#pragma once

#include "pipeline/parallel/read_trace.hpp"

namespace headroom {

/// Collective. As read_trace(), for whatever `path` is: a Paraver trace, a raw ovni folder, or EAR's files.
Trace read_any_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select,
                     bool has_thread_rows);

}  // namespace headroom
