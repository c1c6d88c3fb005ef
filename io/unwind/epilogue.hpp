#pragma once

#include "io/unwind/frame_step.hpp"
#include "io/unwind/x86_instruction.hpp"

// Rules for code that has no table: hand-written kernels, generated code and trampolines. The instructions
// are followed to a return, noting what they do to the stack pointer and what they load from the
// stack.

namespace headroom::unwind {

/// bl, or blr of any kind.
constexpr bool is_aarch64_call(std::uint32_t word) {
  return word >> 26 == 0b100101 || (word & 0xfefff000) == 0xd63f0000;
}

/// Whether a call ends just before the address.
template <class Memory>
bool follows_call(Memory& code, Machine machine, std::uint64_t address) {
  if (machine == Machine::aarch64)
    return is_aarch64_call(read_at<std::uint32_t>(code, address - 4).value_or(0));
  for (const unsigned bytes : {5U, 2U, 3U, 6U, 4U, 7U}) {
    const std::optional<X86Instruction> it = read_x86_instruction(code, address - bytes);
    if (it && it->bytes == bytes && (it->opcode == 0xe8 || (it->opcode == 0xff && it->reg % 8 == 2)))
      return true;
  }
  return false;
}

class EpilogueReader {
 public:
  /// False if no return is in sight. Else the rules are right for ordinary code, but still a guess.
  template <class Memory>
  static bool find_rules(Memory& code, Machine machine, std::uint64_t pc, Rules& rules) {
    constexpr int most_instructions = 20'000;
    constexpr std::uint64_t most_paths = 8;
    Progress progress = Progress::is_lost;
    int count = 0;
    for (std::uint64_t path = 0; progress == Progress::is_lost && path < most_paths; ++path) {
      EpilogueReader reader(machine, pc, path, rules);
      reader.has_called_ = follows_call(code, machine, pc);
      for (progress = Progress::goes_on; progress == Progress::goes_on && count < most_instructions; ++count)
        progress = machine == Machine::aarch64 ? reader.read_aarch64(code) : reader.read_x86(code);
      if (progress == Progress::returns && !reader.has_stayed_in_function(machine))
        progress = Progress::is_lost;
    }
    if (progress != Progress::returns) return false;
    for (unsigned number = 0; number < register_count; ++number) {
      if (rules.kinds[number] == RuleKind::at_cfa_plus)
        rules.set(number, RuleKind::at_cfa_plus, rules.operands[number] - rules.cfa_offset);
    }
    return true;
  }

 private:
  enum class Progress : std::uint8_t { goes_on, returns, is_lost };

  // While reading, the rules' CFA is the stack pointer, and their offsets count from its register.
  EpilogueReader(Machine machine, std::uint64_t pc, std::uint64_t path, Rules& rules)
      : pc_(pc), rules_(rules), dice_(path) {
    rules = {.cfa_register = static_cast<std::uint8_t>(stack_register(machine)),
             .return_column = static_cast<std::uint8_t>(return_register(machine))};
  }

  /// After a call that never returns, the path runs into the next function. That one restores no return
  /// address of ours, and leaves the stack as it found it, whereas a call needs it aligned to 16 bytes.
  bool has_stayed_in_function(Machine machine) const {
    if (machine == Machine::aarch64)
      return !has_called_ || rules_.kinds[rules_.return_column] == RuleKind::at_cfa_plus;
    const bool is_rebased = rules_.cfa_register != stack_register(machine);
    return is_rebased ||
           (rules_.cfa_offset > 0 && (!has_called_ || (rules_.cfa_offset - offset_at_call_) % 16 == 0));
  }

  Progress call() {
    if (!has_called_) offset_at_call_ = rules_.cfa_offset;
    has_called_ = true;
    return Progress::goes_on;
  }
  Progress move_stack(std::int64_t bytes) {
    rules_.cfa_offset += bytes;
    return Progress::goes_on;
  }
  Progress set_stack(unsigned base, std::int64_t offset) {
    if ((overwritten_ >> base & 1) != 0) return Progress::is_lost;
    rules_ = {.cfa_offset = offset,
              .cfa_register = static_cast<std::uint8_t>(base),
              .return_column = rules_.return_column};
    saved_later_ = 0;
    return Progress::goes_on;
  }
  void load(unsigned number, std::int64_t offset) {
    if ((saved_later_ >> number & 1) == 0)
      rules_.set(number, RuleKind::at_cfa_plus, rules_.cfa_offset + offset);
  }
  Progress jump(std::int64_t distance) {
    pc_ += static_cast<std::uint64_t>(distance);
    if (distance < 0 && dice_ == 0) dice_ = pc_;
    return Progress::goes_on;
  }
  /// Any path will do. The first goes straight on until it meets a loop, which dice then get it out of.
  Progress branch(std::int64_t distance) {
    if (dice_ != 0) dice_ = dice_ * 0x9e37'79b9'7f4a'7c15 + 1;
    return dice_ >> 62 >= (distance < 0 ? 3U : 2U) ? jump(distance) : Progress::goes_on;
  }

  template <class Memory>
  Progress read_x86(Memory& code) {
    constexpr std::array<unsigned, 16> dwarf_numbers{0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
    constexpr unsigned rsp = 4, rbp = 5;
    const std::optional<X86Instruction> read = read_x86_instruction(code, pc_);
    if (!read) return Progress::is_lost;
    const X86Instruction& it = *read;
    pc_ += it.bytes;
    if (it.opcode - 0x70U < 16 || it.opcode - 0xf80U < 16) return branch(it.immediate);
    const auto pop = [&](unsigned number) {
      load(number, 0);
      return move_stack(8);
    };
    const auto copy = [&](unsigned to, unsigned from, std::int64_t offset) {
      if (to == rsp) return from == rsp ? move_stack(offset) : set_stack(dwarf_numbers[from], offset);
      if (from == rsp) overwritten_ |= 1U << dwarf_numbers[to];
      return Progress::goes_on;
    };
    if (it.opcode - 0x50U < 8) {
      saved_later_ |= 1U << dwarf_numbers[it.base];
      return move_stack(-8);
    }
    if (it.opcode - 0x58U < 8) return pop(dwarf_numbers[it.base]);
    switch (it.opcode) {
      case 0xc3:  // ret
        pop(rules_.return_column);
        return Progress::returns;
      case 0xc9:  // leave
        return set_stack(dwarf_numbers[rbp], 0) == Progress::is_lost ? Progress::is_lost
                                                                     : pop(dwarf_numbers[rbp]);
      case 0xe8:
        return call();
      case 0xcc:   // int3
      case 0xf4:   // hlt
      case 0xf0b:  // ud2
        return Progress::is_lost;
      case 0x68:
      case 0x6a:  // push
        return move_stack(-8);
      case 0xe9:
      case 0xeb:  // jmp
        return jump(it.immediate);
      case 0x81:
      case 0x83:  // add is 0, sub is 5
        if (!it.is_on_register || it.base != rsp || (it.reg != 0 && it.reg != 5)) break;
        return move_stack(it.reg == 0 ? it.immediate : -it.immediate);
      case 0x89:  // mov from `reg`
        if (it.is_on_register) return copy(it.base, it.reg, 0);
        if (it.base == rsp) saved_later_ |= 1U << dwarf_numbers[it.reg];
        break;
      case 0x8b:  // mov to `reg`
        if (it.is_on_register) return copy(it.reg, it.base, 0);
        if (it.reg == rsp) return Progress::is_lost;
        if (it.base == rsp && it.is_wide) load(dwarf_numbers[it.reg], it.displacement);
        break;
      case 0x8d:  // lea
        if (it.base != X86Instruction::no_base) return copy(it.reg, it.base, it.displacement);
        break;
      case 0xff:  // call is 2, push is 6; jmp is 4, and through a fixed address it is a tail call
        if (it.reg % 8 == 6) return move_stack(-8);
        if (it.reg % 8 == 2) return call();
        if (it.reg % 8 != 4) break;
        if (!it.is_relative_to_pc) return Progress::is_lost;
        pop(rules_.return_column);
        return Progress::returns;
      default:
        break;
    }
    return Progress::goes_on;
  }

  template <class Memory>
  Progress read_aarch64(Memory& code) {
    constexpr unsigned sp = 31;
    const std::uint32_t word = read_at<std::uint32_t>(code, pc_).value_or(0);
    pc_ += sizeof word;
    const auto field = [&](int shift, int bits) { return word >> shift & ((1U << bits) - 1); };
    const auto signed_field = [&](int shift, int bits) {
      return std::int64_t{static_cast<std::int32_t>(word << (32 - shift - bits)) >> (32 - bits)};
    };
    const unsigned target = field(0, 5), base = field(5, 5);
    // ret, with or without authentication; or the br x17 of a PLT stub
    if (word == 0xd65f03c0 || (word & ~0x400U) == 0xd65f0bff || word == 0xd61f0220) return Progress::returns;
    if (is_aarch64_call(word)) return call();
    if (word == 0 || field(25, 7) == 0b1101011 || field(21, 11) == 0b11010100001)
      return Progress::is_lost;  // br, brk
    if (field(26, 6) == 0b000101) return jump(signed_field(0, 26) * 4 - 4);
    if (field(24, 8) == 0x54 || field(25, 6) == 0b011010) return branch(signed_field(5, 19) * 4 - 4);
    if (field(25, 6) == 0b011011) return branch(signed_field(5, 14) * 4 - 4);
    if ((word & 0xbf800000) == 0x91000000) {  // add or sub of a constant
      const std::int64_t amount =
          (field(30, 1) != 0 ? -1 : 1) * (std::int64_t{field(10, 12)} << 12 * field(22, 1));
      if (target == sp) return base == sp ? move_stack(amount) : set_stack(base, amount);
      if (base == sp) overwritten_ |= 1U << target;
      return Progress::goes_on;
    }
    if ((word & 0xbfe0001f) == 0x8b20001f)
      return Progress::is_lost;  // a register is added to the stack pointer
    // Loads and stores on the stack: of a pair, with an offset of 9 bits, or with a scaled one of 12.
    const bool is_pair = (word & 0x3a000000) == 0x28000000, is_short = (word & 0x3b200000) == 0x38000000;
    const bool is_vector = field(26, 1) != 0;
    const bool is_access = is_pair || is_short || (word & 0x3b000000) == 0x39000000;
    if (base != sp || !is_access) return Progress::goes_on;
    const std::int64_t offset = is_pair
                                    ? signed_field(15, 7) * (4 << (is_vector ? field(30, 2) : field(31, 1)))
                                : is_short ? signed_field(12, 9)
                                           : std::int64_t{field(10, 12)} * 8;
    const unsigned mode = is_pair ? field(23, 2) : is_short ? field(10, 2) : 0;
    constexpr unsigned moves_after = 1, moves_before = 3;
    const auto transfer = [&](unsigned number, std::int64_t place) {
      if (is_vector || field(31, 1) == 0 || number == sp) return;
      if (field(22, 1) == 0) saved_later_ |= 1U << number;
      load(number, (mode == moves_after ? 0 : offset) + place);
    };
    transfer(target, 0);
    if (is_pair) transfer(field(10, 5), 8);
    return move_stack(mode == moves_after || mode == moves_before ? offset : 0);
  }

  std::uint64_t pc_;
  Rules& rules_;
  std::uint64_t dice_;
  bool has_called_ = false;
  std::int64_t offset_at_call_ = 0;
  std::uint32_t saved_later_ = 0;  ///< registers whose slots have not been written yet
  std::uint32_t overwritten_ = 0;  ///< registers that have yet to get a copy of the stack pointer
};

}  // namespace headroom::unwind
