#pragma once

#include <cstdint>
#include <vector>

#include "io/binary/elf_image.hpp"

// What the tables for exceptions, which survive stripping, tell about the code.

namespace headroom {

/// One FDE of .eh_frame: a function, or a part of one.
struct FrameEntry {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t exception_table = 0;  ///< address of its LSDA; 0 if it has none
};

/// In the order of the section, which is the order in which the compiler wrote the code.
std::vector<FrameEntry> read_frame_entries(const ElfImage& image);

/// The addresses at which exceptions enter the code of `frame`.
std::vector<std::uint64_t> read_landing_pads(const ElfImage& image, const FrameEntry& frame);

}  // namespace headroom
