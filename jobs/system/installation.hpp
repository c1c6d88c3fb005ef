#pragma once

#include <filesystem>
#include <string_view>

// Where our own files are: side by side in a build folder, and else in bin/ and lib/headroom/ of a prefix.

namespace headroom::jobs {

/// The large program, which `headroom` becomes for every command but `record`.
inline constexpr std::string_view main_program_name = "headroom-main";

/// A file of lib/headroom/. Throws an InputError that says where it was looked for.
std::filesystem::path installed_file(std::string_view name);

/// The program `headroom`, also when the large one asks.
std::filesystem::path own_program();

}  // namespace headroom::jobs
