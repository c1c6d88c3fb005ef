#pragma once

#include <array>
#include <bitset>
#include <string_view>

#include "analysis/model/spills.hpp"
#include "io/unwind/frame.hpp"

namespace headroom::unwind {

/// Of a thread's samples in user mode, one in so many has spills.
inline constexpr unsigned samples_for_each_with_spills = 4;

struct Spills {
  std::array<Spill, 256> words;
  std::uint32_t count = 0;

  std::string_view bytes() const {
    return {reinterpret_cast<const char*>(words.data()), count * sizeof(Spill)};
  }
};

/// Picks from a stack what may be a loop's bounds, strides and pointers, and leaves the program's other data
/// alone: a word must be read by an integer instruction near the sampled one, at a fixed distance from a
/// register, and be a small integer or an address. It allocates nothing.
///
/// On x86-64 every byte is tried as an opcode, since code cannot be decoded backwards. A false match costs a
/// word of the recording, and misleads nobody: each value is truly at its offset.
template <class Code, class Stack>
class SpillFinder {
 public:
  SpillFinder(Code& code, Stack& stack, const Frame& frame, Spills& spills)
      : code_(code), stack_(stack), frame_(frame), spills_(spills) {}

  /// The code ahead comes first, as a loop's test is at its end.
  void find() {
    constexpr std::uint64_t reach_bytes = 4096;
    const std::uint64_t middle = frame_.pc - frame_.pc % piece_bytes;
    scan(middle - piece_bytes, reach_bytes + piece_bytes);
    scan(middle - reach_bytes, reach_bytes);
  }

 private:
  static constexpr std::size_t piece_bytes = 64;

  void scan(std::uint64_t begin, std::uint64_t bytes) {
    constexpr std::size_t carried_bytes = 12;
    std::array<std::uint8_t, carried_bytes + piece_bytes> text{};
    for (std::uint64_t done = 0; done < bytes; done += piece_bytes) {
      __builtin_memcpy(text.data(), &text[piece_bytes], carried_bytes);
      if (!code_.read(begin + done, &text[carried_bytes], piece_bytes)) {
        // The rest of the page is missing too, and each try may be a system call.
        constexpr std::uint64_t page_bytes = 4096;
        done += page_bytes - piece_bytes - (begin + done) % page_bytes;
        text = {};
      } else if (frame_.machine == Machine::aarch64) {
        for (std::size_t at = carried_bytes; at < text.size(); at += 4) try_aarch64(word_at(&text[at]));
      } else {
        for (std::size_t at = 2; at < 2 + piece_bytes; ++at) {
          if (reads_integer[text[at]]) try_x86(&text[at]);
        }
      }
    }
  }

  static std::uint32_t word_at(const std::uint8_t* bytes) {
    std::uint32_t word = 0;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
  }

  /// The `bits` from `lowest` up, as a signed number.
  static std::int64_t signed_field(std::uint32_t word, unsigned lowest, unsigned bits) {
    return static_cast<std::int32_t>(word << (32 - lowest - bits)) >> (32 - bits);
  }

  /// By x86 opcode: add, sub, cmp, movsxd, imul, arithmetic with a constant, mov, inc and dec.
  static constexpr std::array<bool, 256> reads_integer = [] {
    std::array<bool, 256> table{};
    for (const unsigned opcode :
         {0x03U, 0x2bU, 0x39U, 0x3bU, 0x63U, 0x69U, 0x6bU, 0xafU, 0x81U, 0x83U, 0x8bU, 0xffU})
      table[opcode] = true;
    return table;
  }();

  /// Two bytes before the opcode and six after it can be read.
  void try_x86(const std::uint8_t* opcode) {
    constexpr unsigned escape = 0x0f, escaped_imul = 0xaf, movsxd = 0x63, has_sib = 4, no_base = 5;
    constexpr std::array<std::uint8_t, 16> dwarf_numbers{0, 2, 1,  3,  7,  6,  4,  5,
                                                         8, 9, 10, 11, 12, 13, 14, 15};
    if (*opcode == escaped_imul && opcode[-1] != escape) return;
    const unsigned prefix = opcode[*opcode == escaped_imul ? -2 : -1];
    const unsigned rex = prefix >> 4 == 4 ? prefix : 0;
    const unsigned mode = opcode[1] >> 6U;
    unsigned base = opcode[1] & 7U;
    const std::uint8_t* displacement = opcode + 2;
    if (base == has_sib) {
      const unsigned sib = *displacement++;
      if ((sib >> 3 & 7) != 4 || (rex & 2) != 0) return;  // an element of an array
      base = sib & 7;
    }
    if (mode == 3 || (mode == 0 && base == no_base)) return;
    const std::int64_t distance = mode == 0 ? 0 : signed_field(word_at(displacement), 0, mode == 1 ? 8 : 32);
    keep(dwarf_numbers[base + 8 * (rex & 1)], distance, (rex & 8) != 0 && *opcode != movsxd ? 8 : 4);
    // What looks like a prefix may be the end of the instruction before.
    if (rex != 0 && (rex & 8) == 0) keep(dwarf_numbers[base], distance, 4);
  }

  void try_aarch64(std::uint32_t word) {
    const unsigned base = word >> 5 & 31;
    const bool is_load = (word >> 22 & 3) == 1 || word >> 22 == 0x2e6 || word >> 22 == 0x2e2;  // or ldrsw
    const unsigned bytes = word >> 30 == 3 ? 8 : 4;
    if (is_load && (word & 0xbf00'0000) == 0xb900'0000) {  // ldr
      keep(base, std::int64_t{word >> 10 & 0xfff} * bytes, bytes);
    } else if (is_load && (word & 0xbf20'0c00) == 0xb800'0000) {  // ldur
      keep(base, signed_field(word, 12, 9), bytes);
    } else if ((word & 0x7fc0'0000) == 0x2940'0000) {  // ldp
      const unsigned each = word >> 31 == 1 ? 8 : 4;
      keep(base, signed_field(word, 15, 7) * each, each);
      keep(base, (signed_field(word, 15, 7) + 1) * each, each);
    }
  }

  void keep(unsigned base, std::int64_t distance, unsigned bytes) {
    const std::uint64_t address = frame_.registers[base] + static_cast<std::uint64_t>(distance);
    const std::uint64_t offset = address - frame_.stack_pointer();
    std::uint64_t value = 0;
    if (offset > used_stack_bytes - bytes || offset % 4 != 0 || !stack_.read(address, &value, bytes)) return;
    // Text and all but the tiniest reals lie beyond these.
    const std::int64_t limit = std::int64_t{1} << (bytes == 8 ? 48 : 29);
    const std::int64_t number =
        bytes == 8 ? static_cast<std::int64_t>(value) : static_cast<std::int32_t>(value);
    if (number >= limit || number <= -limit) return;
    for (std::uint64_t word = offset / 4; word < (offset + bytes) / 4; ++word, value >>= 32) {
      if (is_kept_[word] || spills_.count == spills_.words.size()) continue;
      is_kept_[word] = true;
      spills_.words[spills_.count++] = {static_cast<std::uint32_t>(4 * word),
                                        static_cast<std::uint32_t>(value)};
    }
  }

  Code& code_;
  Stack& stack_;
  const Frame& frame_;
  Spills& spills_;
  std::bitset<used_stack_bytes / 4> is_kept_;
};

}  // namespace headroom::unwind
