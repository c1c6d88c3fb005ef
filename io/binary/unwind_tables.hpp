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
  /// A stack frame is already set up at its first instruction, so no call leads there.
  bool begins_inside_frame = false;
};

/// In the order of the section, which is the order in which the compiler wrote the code.
std::vector<FrameEntry> read_frame_entries(const ElfImage& image);

}  // namespace headroom
