#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "analysis/code/debug_files.hpp"

namespace headroom {

using FilesByName = std::map<std::string, std::vector<std::filesystem::path>>;

/// Finds the files on this machine that hold a binary's debug information, and checks that they belong to it.
/// The places are those of gdb, for both `binary` and the `original` that it may be a copy of, and among
/// `searched`. Copies that are named as debug_files_by_suffix() says come first.
DebugFiles find_debug_files(const std::filesystem::path& binary, const std::filesystem::path& original = {},
                            const FilesByName& searched = {});

/// All such files, the .dwo files too, by the suffix that a copy of each must add to the name of a copy of
/// the binary.
std::map<std::string, std::filesystem::path> debug_files_by_suffix(const std::filesystem::path& binary,
                                                                   const DebugFiles& files);

}  // namespace headroom
