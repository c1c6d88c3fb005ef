#pragma once

#include <filesystem>
#include <string>
#include <string_view>

// A jitdump is the log in which a runtime describes the code that it generates. The runtime maps it as
// code, so that a profiler learns its path.

namespace headroom::recording {

/// Whether the file's name is jit-PID.dump.
bool is_jit_dump_path(std::string_view path);

/// A line of a perf map for each piece of code that was loaded or moved, in order. A runtime may be killed
/// as it writes, so the dump counts up to the first record that is not whole. Throws an InputError if the
/// file is no jitdump of this machine's byte order.
std::string perf_map_of_jit_dump(const std::filesystem::path& path);

}  // namespace headroom::recording
