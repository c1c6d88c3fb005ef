#include "io/binary/unknown_instructions.hpp"

#include <optional>

// An x86 instruction is: prefixes, an escape that selects an opcode map, the opcode, a ModR/M byte with its
// SIB byte and displacement, and an immediate.

namespace headroom {
namespace {

constexpr std::size_t longest_x86_instruction = 15;

/// The bytes of the immediate. Nothing for an opcode without a ModR/M byte, or that is not valid at all.
std::optional<unsigned> x86_immediate_bytes(unsigned map, unsigned opcode, unsigned modrm, bool is_16_bit) {
  const auto within = [&](unsigned first, unsigned last) { return opcode >= first && opcode <= last; };
  const bool is_test = (modrm >> 3 & 7) < 2;
  switch (map) {
    case 0:
      if (within(0xc0, 0xc1) || (opcode == 0xf6 && is_test)) return 1;
      if (opcode == 0xf7 && is_test) return is_16_bit ? 2 : 4;
      return within(0xd0, 0xd3) || within(0xd8, 0xdf) ? std::optional(0U) : std::nullopt;
    case 1:
      if (within(0x04, 0x0c) || within(0x0e, 0x0f) || within(0x24, 0x27) || within(0x30, 0x3f) ||
          within(0x80, 0x8f) || opcode == 0x77)
        return std::nullopt;
      return within(0x70, 0x73) || opcode == 0xba || opcode == 0xc2 || within(0xc4, 0xc6) ? 1 : 0;
    case 2:
    case 5:
    case 6:
      return 0;
    case 3:
      return 1;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::uint8_t unknown_x86_size(std::string_view bytes) {
  bytes = bytes.substr(0, longest_x86_instruction);
  const auto byte = [&](std::size_t at) -> unsigned {
    return at < bytes.size() ? static_cast<unsigned char>(bytes[at]) : 0;
  };
  std::size_t next = bytes.find_first_not_of("\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3");
  if (next == std::string_view::npos) return 0;
  bool is_16_bit = bytes.find('\x66') < next;
  if (byte(next) >> 4 == 4) is_16_bit &= (byte(next++) & 8) == 0;  // REX

  unsigned map = 0;
  if (const unsigned escape = byte(next), second = byte(next + 1); escape == 0x0f) {
    map = second == 0x38 ? 2 : second == 0x3a ? 3 : 1;
    next += map == 1 ? 1 : 2;
  } else if (escape == 0xc5 || escape == 0xc4 || escape == 0x62) {  // VEX of two or three bytes, and EVEX
    map = escape == 0xc5 ? 1 : second & (escape == 0xc4 ? 0x1f : 7);
    next += escape == 0xc5 ? 2 : escape == 0xc4 ? 3 : 4;
    if (map == 0) return 0;
  }
  const unsigned opcode = byte(next++);
  const unsigned modrm = byte(next++);
  const auto immediate_bytes = x86_immediate_bytes(map, opcode, modrm, is_16_bit);
  if (!immediate_bytes) return 0;
  if (const unsigned mode = modrm >> 6; mode != 3) {
    const unsigned base = (modrm & 7) == 4 ? byte(next++) & 7 : modrm & 7;
    next += mode == 1 ? 1 : mode == 2 || base == 5 ? 4 : 0;
  }
  next += *immediate_bytes;
  return next <= bytes.size() ? static_cast<std::uint8_t>(next) : 0;
}

std::uint8_t unknown_arm_size(std::string_view bytes) {
  if (bytes.size() < 4) return 0;
  const auto top = static_cast<unsigned char>(bytes[3]);
  // Branches share their group of encodings with the system instructions.
  const bool may_branch = (top & 0x1c) == 0x14 && top != 0xd5;
  return may_branch ? 0 : 4;
}

}  // namespace headroom
