#include "io/perf/frame_rules.hpp"

#include <dwarf.h>

#include <bit>

#include "io/perf/byte_cursor.hpp"

namespace headroom::perf {
namespace {

using Word = std::optional<std::uint64_t>;

std::size_t stack_pointer_of(const FrameState& frame) { return frame.is_aarch64 ? 31 : 7; }
std::size_t frame_pointer_of(const FrameState& frame) { return frame.is_aarch64 ? 29 : 6; }
constexpr std::size_t x86_pc_register = 16;

Word read_stack(const FrameState& frame, std::uint64_t address) {
  const std::uint64_t offset = address - frame.stack_begin;
  if (frame.stack.size() < 8 || offset > frame.stack.size() - 8) return std::nullopt;
  return ByteCursor(frame.stack.substr(offset)).u64();
}

Word read_register(const FrameState& frame, std::uint64_t number, std::uint64_t addend) {
  if (!frame.is_aarch64 && number == x86_pc_register) return frame.pc + addend;
  return number < frame.registers.size() ? Word(frame.registers[number] + addend) : std::nullopt;
}

Word binary_operation(unsigned operation, std::uint64_t left, std::uint64_t right) {
  switch (operation) {
    case DW_OP_plus:
      return left + right;
    case DW_OP_minus:
      return left - right;
    case DW_OP_mul:
      return left * right;
    case DW_OP_and:
      return left & right;
    case DW_OP_shl:
      return left << (right % 64);
    case DW_OP_ge:
      return static_cast<std::int64_t>(left) >= static_cast<std::int64_t>(right) ? 1 : 0;
    default:
      return std::nullopt;
  }
}

/// Evaluates the operations that compilers and linkers emit for frames: register plus offset, realigned
/// stacks, and PLT stubs. `cfa` is the canonical frame address.
Word evaluate(const Expression& expression, const FrameState& frame, std::uint64_t cfa) {
  std::array<std::uint64_t, 8> values{};
  std::size_t depth = 0;
  for (const Dwarf_Op& op : expression) {
    Word result;
    if (op.atom == DW_OP_call_frame_cfa) {
      result = cfa;
    } else if (op.atom == DW_OP_bregx || op.atom == DW_OP_regx) {
      result = read_register(frame, op.number, op.atom == DW_OP_bregx ? op.number2 : 0);
    } else if (op.atom >= DW_OP_breg0 && op.atom <= DW_OP_breg31) {
      result = read_register(frame, op.atom - std::uint64_t{DW_OP_breg0}, op.number);
    } else if (op.atom >= DW_OP_lit0 && op.atom <= DW_OP_lit31) {
      result = op.atom - std::uint64_t{DW_OP_lit0};
    } else if (op.atom >= DW_OP_const1u && op.atom <= DW_OP_consts) {
      result = op.number;
    } else if (depth >= 1 && op.atom == DW_OP_stack_value) {
      result = values[--depth];
    } else if (depth >= 1 && op.atom == DW_OP_plus_uconst) {
      result = values[--depth] + op.number;
    } else if (depth >= 1 && op.atom == DW_OP_deref) {
      result = read_stack(frame, values[--depth]);
    } else if (depth >= 2) {
      depth -= 2;
      result = binary_operation(op.atom, values[depth], values[depth + 1]);
    }
    if (!result || depth == values.size()) return std::nullopt;
    values[depth++] = *result;
  }
  return depth == 0 ? std::nullopt : Word(values[depth - 1]);
}

/// A register's rule gives the place where its value was saved, or the value itself.
Word recover(const Expression& rule, const FrameState& frame, std::uint64_t cfa) {
  const Word result = evaluate(rule, frame, cfa);
  const bool is_value = rule.back().atom == DW_OP_stack_value || rule.back().atom == DW_OP_regx;
  return !result || is_value ? result : read_stack(frame, *result);
}

/// Of the slot that a rule reads, from the canonical frame address.
Word slot_offset(const Expression& rule) {
  if (rule.empty() || rule.size() > 2 || rule[0].atom != DW_OP_call_frame_cfa) return std::nullopt;
  if (rule.size() == 1) return 0;
  return rule[1].atom == DW_OP_plus_uconst ? Word(rule[1].number) : std::nullopt;
}

Unwound enter_caller(FrameState& frame, Word return_address, std::uint64_t stack_pointer) {
  std::uint64_t& current = frame.registers[stack_pointer_of(frame)];
  if (!return_address || stack_pointer < current) return Unwound::stuck;
  // Above bit 48, AArch64 keeps a pointer authentication code.
  const std::uint64_t pc = frame.is_aarch64 ? *return_address & 0xffff'ffff'ffff : *return_address;
  if (pc == frame.pc && stack_pointer == current) return Unwound::stuck;
  frame.pc = pc;
  current = stack_pointer;
  return pc == 0 ? Unwound::at_outermost_frame : Unwound::to_caller;
}

}  // namespace

FrameRules rules_of(Dwarf_Frame* frame) {
  Dwarf_Op* ops = nullptr;
  std::size_t count = 0;
  const int return_register = dwarf_frame_info(frame, nullptr, nullptr, nullptr);
  if (return_register < 0 || dwarf_frame_cfa(frame, &ops, &count) != 0) return {};
  FrameRules rules{.cfa = Expression(ops, ops + count)};
  for (int number = 0; number < static_cast<int>(FrameState{}.registers.size()); ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, number, room.data(), &ops, &count) != 0) continue;
    if (number != return_register) {
      if (count > 0) rules.saved_registers.emplace_back(number, Expression(ops, ops + count));
    } else if (ops == nullptr) {  // libdw's "same value": an AArch64 leaf still has it in the link register
      rules.return_address = {{.atom = DW_OP_regx, .number = static_cast<Dwarf_Word>(number)}};
    } else {
      rules.return_address.assign(ops, ops + count);
    }
  }
  return rules;
}

std::optional<PlainRules> plain_form(const FrameRules& rules, const FrameState& frame) {
  const Word return_offset = slot_offset(rules.return_address);
  if (!return_offset || rules.cfa.size() != 1 || rules.cfa[0].atom != DW_OP_bregx) return std::nullopt;
  PlainRules plain{{rules.cfa[0].number, rules.cfa[0].number2}, *return_offset};
  if (plain.cfa.number >= (frame.is_aarch64 ? frame.registers.size() : x86_pc_register)) return std::nullopt;
  for (const auto& [number, rule] : rules.saved_registers) {
    if (number == stack_pointer_of(frame)) continue;
    const Word offset = slot_offset(rule);
    if (!offset) return std::nullopt;
    plain.saved_registers.push_back({number, *offset});
  }
  return plain;
}

// In an epilogue, the slot of a register that is restored already lies below the dump.

Unwound step_by(const PlainRules& rules, FrameState& frame) {
  const std::uint64_t cfa = frame.registers[rules.cfa.number] + rules.cfa.offset;
  for (const auto& [number, offset] : rules.saved_registers) {
    if (const Word value = read_stack(frame, cfa + offset)) frame.registers[number] = *value;
  }
  return enter_caller(frame, read_stack(frame, cfa + rules.return_address_offset), cfa);
}

Unwound step_by(const FrameRules& rules, FrameState& frame) {
  const Word cfa = evaluate(rules.cfa, frame, 0);
  if (!cfa) return Unwound::stuck;
  if (rules.return_address.empty()) return Unwound::at_outermost_frame;

  const FrameState callee = frame;
  for (const auto& [number, rule] : rules.saved_registers) {
    const Word value = recover(rule, callee, *cfa);
    if (value && number != stack_pointer_of(frame)) frame.registers[number] = *value;
  }
  return enter_caller(frame, recover(rules.return_address, callee, *cfa), *cfa);
}

Unwound step_by_frame_pointer(FrameState& frame) {
  const std::uint64_t base = frame.registers[frame_pointer_of(frame)];
  const Word saved = read_stack(frame, base);
  if (!saved) return Unwound::stuck;
  frame.registers[frame_pointer_of(frame)] = *saved;
  return enter_caller(frame, read_stack(frame, base + 8), base + 16);
}

std::optional<FrameState> FrameState::of_sample(std::uint64_t register_mask, std::string_view values,
                                                std::string_view stack) {
  constexpr std::size_t aarch64_pc_bit = 32;
  constexpr std::size_t x86_pc_bit = 8;
  constexpr std::array<std::size_t, 8> x86_first_registers{0, 3, 2, 1, 4, 5, 6, 7};
  FrameState frame{.is_aarch64 = (register_mask >> aarch64_pc_bit & 1) != 0, .stack = stack};
  ByteCursor cursor(values);
  for (std::uint64_t left = register_mask; left != 0 && !cursor.rest().empty(); left &= left - 1) {
    const auto bit = static_cast<std::size_t>(std::countr_zero(left));
    const std::uint64_t value = cursor.u64();
    if (bit == (frame.is_aarch64 ? aarch64_pc_bit : x86_pc_bit)) {
      frame.pc = value;
    } else if (frame.is_aarch64) {
      if (bit < frame.registers.size()) frame.registers[bit] = value;
    } else if (bit < x86_first_registers.size()) {
      frame.registers[x86_first_registers[bit]] = value;
    } else if (bit >= 16 && bit < 24) {
      frame.registers[bit - 8] = value;
    }
  }
  frame.stack_begin = frame.registers[stack_pointer_of(frame)];
  return frame.pc != 0 && frame.stack_begin != 0 ? std::optional(frame) : std::nullopt;
}

}  // namespace headroom::perf
