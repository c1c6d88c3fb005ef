#pragma once

#include <filesystem>
#include <string>

#include "io/binary/binaries.hpp"

namespace headroom::perf {

/// Whether the kernel has this name for memory that belongs to no file on a disk.
bool is_anonymous_memory(std::string_view path);

/// Moves the locations in anonymous memory that a process's perf map names into the module of generated
/// code. The map is the recording's copy. For a file that `record` did not write, it may be the one in /tmp.
void name_generated_code(const std::filesystem::path& perf_data, const std::string& host, bool is_foreign,
                         Binaries& binaries, Samples& samples);

}  // namespace headroom::perf
