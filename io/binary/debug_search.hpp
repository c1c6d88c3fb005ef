#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "io/binary/elf_file.hpp"
#include "io/binary/elf_image.hpp"

namespace headroom {

using FilesByName = std::map<std::string, std::vector<std::filesystem::path>>;

/// Opens the files on this machine that hold a binary's debug information, and checks that they belong to it.
/// The places are those of gdb, for both `binary` and the `original` that it may be a copy of, and among
/// `searched`. Copies that are named as debug_files_by_suffix() says come first.
ElfFile with_debug_files(ElfImage binary, const std::filesystem::path& original = {},
                         const FilesByName& searched = {});

/// All such files, the .dwo files too, by the suffix that a copy of each must add to the name of a copy of
/// the binary.
std::map<std::string, std::filesystem::path> debug_files_by_suffix(const ElfFile& file);

}  // namespace headroom
