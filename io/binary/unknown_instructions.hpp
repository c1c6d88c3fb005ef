#pragma once

#include <cstdint>
#include <string_view>

// Only for source files of this folder. Processors run instructions that LLVM cannot decode: newer ones, and
// second encodings of old ones. Each function gives the size of the one with which `bytes` begin, or 0 unless
// its encoding tells both that size and that control goes on to the next.

namespace headroom {

std::uint8_t unknown_x86_size(std::string_view bytes);
std::uint8_t unknown_arm_size(std::string_view bytes);

}  // namespace headroom
