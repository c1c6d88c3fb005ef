#pragma once

#include <bit>

#include "io/unwind/expression.hpp"

namespace headroom::unwind {

/// Makes the frame of the caller. `table` holds the rules' expressions.
template <class Table, class Stack>
Unwound step(const Rules& rules, Table& table, Stack& stack, const Frame& frame, Frame& caller) {
  using Word = std::optional<std::uint64_t>;
  const auto evaluate = [&](std::int32_t distance, std::uint64_t first) {
    return Expression(table, rules.origin + static_cast<std::uint64_t>(distance), stack, frame)
        .evaluate(first);
  };
  const auto value_in = [&](std::uint64_t number, std::int64_t addend) {
    return number < register_count ? Word(frame.registers[number] + static_cast<std::uint64_t>(addend))
                                   : Word();
  };
  if (rules.kinds[rules.return_column] == RuleKind::undefined) return Unwound::at_outermost_frame;
  const Word cfa = rules.cfa_register == Rules::cfa_by_expression
                       ? evaluate(rules.cfa_expression, 0)
                       : value_in(rules.cfa_register, rules.cfa_offset);
  if (!cfa) return Unwound::stuck;
  const auto recover = [&](unsigned number) -> Word {
    const std::int32_t operand = rules.operands[number];
    switch (rules.kinds[number]) {
      case RuleKind::at_cfa_plus:
        return read_at(stack, *cfa + static_cast<std::uint64_t>(operand));
      case RuleKind::cfa_plus:
        return *cfa + static_cast<std::uint64_t>(operand);
      case RuleKind::in_register:
        return value_in(static_cast<std::uint64_t>(operand), 0);
      case RuleKind::expression:
        return evaluate(operand, *cfa);
      case RuleKind::at_expression: {
        const Word address = evaluate(operand, *cfa);
        return address ? read_at(stack, *address) : address;
      }
      default:
        return std::nullopt;
    }
  };

  caller = frame;
  caller.is_interrupted = rules.is_signal_frame;
  caller.registers[stack_register(frame.machine)] = *cfa;
  for (std::uint32_t left = rules.changed_registers; left != 0; left &= left - 1) {
    const auto number = static_cast<unsigned>(std::countr_zero(left));
    // In an epilogue, the slot of a register that is restored already may lie below a copy of the stack.
    if (const Word value = recover(number)) {
      caller.registers[number] = *value;
    } else if (number == rules.return_column && rules.kinds[number] != RuleKind::same_value) {
      return Unwound::stuck;
    }
  }
  caller.pc = caller.registers[rules.return_column];
  // Above bit 48, AArch64 keeps a pointer authentication code.
  if (frame.machine == Machine::aarch64) caller.pc &= 0xffff'ffff'ffff;
  // Only a signal handler may have a stack of its own, and only the innermost function may use none.
  if (!rules.is_signal_frame && (caller.stack_pointer() < frame.stack_pointer() ||
                                 (caller.stack_pointer() == frame.stack_pointer() && caller.pc == frame.pc)))
    return Unwound::stuck;
  return caller.pc == 0 ? Unwound::at_outermost_frame : Unwound::to_caller;
}

/// Of a function that was just called, or a PLT stub.
inline Rules rules_at_entry(Machine machine) {
  Rules rules{.cfa_register = static_cast<std::uint8_t>(stack_register(machine)),
              .return_column = static_cast<std::uint8_t>(return_register(machine))};
  if (machine == Machine::aarch64) return rules;
  rules.cfa_offset = 8;
  rules.set(rules.return_column, RuleKind::at_cfa_plus, -8);
  return rules;
}

inline Rules rules_of_frame_pointer(Machine machine) {
  Rules rules{.cfa_offset = 16,
              .cfa_register = static_cast<std::uint8_t>(frame_register(machine)),
              .return_column = static_cast<std::uint8_t>(return_register(machine))};
  rules.set(rules.cfa_register, RuleKind::at_cfa_plus, -16);
  rules.set(rules.return_column, RuleKind::at_cfa_plus, -8);
  return rules;
}

}  // namespace headroom::unwind
