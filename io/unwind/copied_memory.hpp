#pragma once

#include <cstdint>
#include <cstring>
#include <string_view>

namespace headroom::unwind {

/// The bytes that were at an address: a section of a file, or a dump of a stack.
struct CopiedMemory {
  std::uint64_t begin = 0;
  std::string_view bytes;

  bool read(std::uint64_t address, void* to, std::size_t count) const {
    if (count > bytes.size() || address - begin > bytes.size() - count) return false;
    std::memcpy(to, bytes.data() + (address - begin), count);
    return true;
  }
};

}  // namespace headroom::unwind
