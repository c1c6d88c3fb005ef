#pragma once

#include "pipeline/cli/command.hpp"
#include "pipeline/parallel/read_trace.hpp"

namespace headroom {

/// For the commands that read raw ovni folders.
inline constexpr Option rows_option{"rows", "ROWS",
                                    "the rows of a raw ovni folder: cpu (the default) or thread"};

/// Whether `--rows` asks for threads.
bool wants_thread_rows(const Arguments& arguments);

/// Collective. As read_trace(), for whatever `path` is: a Paraver trace, a raw ovni folder, or EAR's files.
Trace read_any_trace(const Ranks& ranks, const std::filesystem::path& path, const SelectRecords& select,
                     bool has_thread_rows);

}  // namespace headroom
