#pragma once

#include <string_view>

#include "io/unwind/memory_cursor.hpp"

// As much of x86-64's encoding as it takes to find each instruction's end, and the operands of the plain
// ones.

namespace headroom::unwind {

struct X86Instruction {
  static constexpr unsigned no_base = 16;

  unsigned bytes = 0;
  unsigned opcode = 0;  ///< 0xf00 is added to one of the two-byte map, and all later maps are 0xf38
  bool is_wide = false;
  bool is_on_register = false;  ///< `base` is the operand, not its address
  bool is_relative_to_pc = false;
  unsigned reg = 0;
  unsigned base = no_base;  ///< also the register in an opcode; none if the address has an index
  std::int64_t displacement = 0;
  std::int64_t immediate = 0;
};

namespace x86_details {

// What follows each opcode. '.': nothing. 'm': a ModRM byte. An immediate of 1 byte ('b'), 2 ('w'), 3 ('e'),
// 8
// ('q'), 2 or 4 ('z'), or up to 8 ('v'); capitals have a ModRM byte too, as 'T' and 'U' do, which have the
// immediate only as `test`. 'p' is a prefix, 'r' is REX, and '!' is invalid or an escape.
// clang-format off
inline constexpr std::string_view one_byte_forms =
    "mmmmbz!!mmmmbz!!" "mmmmbz!!mmmmbz!!" "mmmmbzp!mmmmbzp!" "mmmmbzp!mmmmbzp!"
    "rrrrrrrrrrrrrrrr" "................" "!!!mppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZ!Bmmmmmmmmmmmm" "..........!....." "qqqq....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.!!BZe.w..b!." "mmmm!!!.mmmmmmmm" "bbbbbbbbzz!b...." "p.pp..TU......mm";
inline constexpr std::string_view two_byte_forms =
    "mmmm!.....!!!m.B" "mmmmmmmmmmmmmmmm" "mmmm!!!!mmmmmmmm" "......!.!!!!!!!!"
    "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "BBBBmmm.mmmmmmmm"
    "zzzzzzzzzzzzzzzz" "mmmmmmmmmmmmmmmm" "...mBm!!...mBmmm" "mmmmmmmmmmBmmmmm"
    "mmBmBBBm........" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm" "mmmmmmmmmmmmmmmm";
// clang-format on

template <class Memory>
void read_operands(MemoryCursor<Memory>& cursor, unsigned rex, X86Instruction& instruction) {
  const unsigned fields = cursor.byte(), mode = fields >> 6;
  const bool has_scale_byte = mode != 3 && fields % 8 == 4;
  const unsigned place = has_scale_byte ? cursor.byte() : fields;
  const bool has_index = has_scale_byte && (place / 8 % 8 != 4 || (rex & 2) != 0);
  const bool lacks_base = mode == 0 && place % 8 == 5;
  instruction.reg = fields / 8 % 8 | (rex & 4) << 1;
  instruction.base = has_index || lacks_base ? X86Instruction::no_base : place % 8 | (rex & 1) << 3;
  instruction.is_on_register = mode == 3;
  instruction.is_relative_to_pc = lacks_base && !has_scale_byte;
  instruction.displacement =
      static_cast<std::int64_t>(mode == 1                 ? cursor.template fixed<std::int8_t>()
                                : mode == 2 || lacks_base ? cursor.template fixed<std::int32_t>()
                                                          : 0);
}

/// Reads past an escape or a VEX or EVEX prefix, and the opcode after it. Returns that opcode's form.
template <class Memory>
char read_escaped_opcode(MemoryCursor<Memory>& cursor, X86Instruction& instruction) {
  const unsigned escape = instruction.opcode;
  unsigned map = 1;
  if (escape != 0x0f) {
    const unsigned first = cursor.byte();
    if (escape != 0xc5) map = first % 8;
    cursor.move_to(cursor.address() + (escape == 0x62 ? 2 : escape == 0xc4 ? 1 : 0));
  }
  const unsigned opcode = cursor.byte();
  if (escape == 0x0f && (opcode == 0x38 || opcode == 0x3a)) {
    map = opcode == 0x38 ? 2 : 3;
    cursor.byte();
  }
  instruction.opcode = 0xf00 + (map == 1 ? opcode : 0x38);
  return map == 1 ? two_byte_forms[opcode] : map == 3 ? 'B' : 'm';
}

}  // namespace x86_details

template <class Memory>
std::optional<X86Instruction> read_x86_instruction(Memory& memory, std::uint64_t address) {
  constexpr unsigned longest_bytes = 15;
  MemoryCursor cursor(memory, address);
  X86Instruction it;
  unsigned rex = 0;
  bool is_narrow = false;
  char form = 'p';
  while ((form == 'p' || form == 'r') && cursor.address() - address < longest_bytes) {
    it.opcode = cursor.byte();
    form = x86_details::one_byte_forms[it.opcode];
    if (form == 'r') rex = it.opcode;
    is_narrow = is_narrow || it.opcode == 0x66;
  }
  it.is_wide = (rex & 8) != 0;
  it.base = it.opcode % 8 | (rex & 1) << 3;
  if (it.opcode == 0x0f || it.opcode == 0x62 || it.opcode == 0xc4 || it.opcode == 0xc5)
    form = x86_details::read_escaped_opcode(cursor, it);
  if (form == 'm' || (form >= 'A' && form <= 'Z')) x86_details::read_operands(cursor, rex, it);
  if (form == 'T' || form == 'U') form = it.reg % 8 > 1 ? '.' : form == 'T' ? 'b' : 'z';
  if (form == 'v') form = it.is_wide ? 'q' : 'z';
  if (form == 'z' || form == 'Z') form = is_narrow && !it.is_wide ? 'w' : 'z';
  if (form == 'b' || form == 'B')
    it.immediate = static_cast<std::int64_t>(cursor.template fixed<std::int8_t>());
  if (form == 'z') it.immediate = static_cast<std::int64_t>(cursor.template fixed<std::int32_t>());
  it.bytes = static_cast<unsigned>(cursor.address() - address) + (form == 'w'   ? 2
                                                                  : form == 'e' ? 3
                                                                  : form == 'q' ? 8
                                                                                : 0);
  return form == '!' || it.bytes > longest_bytes || cursor.has_failed() ? std::nullopt : std::optional(it);
}

}  // namespace headroom::unwind
