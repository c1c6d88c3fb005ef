#pragma once

#include <cstdint>
#include <optional>

#include "io/binary/elf_file.hpp"

namespace headroom {

/// What the bytes before a return address call, if they read as a direct call.
std::optional<std::uint64_t> direct_call_target(const ElfFile& file, std::uint64_t return_address);

}  // namespace headroom
