#pragma once

#include <cstdint>

namespace headroom {

/// Four bytes of a sampled thread's stack, of an integer or an address that the code keeps there.
struct Spill {
  std::uint32_t offset = 0;  ///< from the stack pointer; a multiple of 4
  std::uint32_t value = 0;
};

/// How far a sample's stack is of use. The frame of the sampled function matters most, and few are larger.
inline constexpr std::uint32_t used_stack_bytes = 4096;
/// In a copy of the stack, it stands for four bytes that were not recorded.
inline constexpr std::uint32_t unknown_stack_word = 0xa5a5'a5a5;

}  // namespace headroom
