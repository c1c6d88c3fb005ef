#pragma once

#include "io/binary/semantics.hpp"

// Only for source files of this folder.

namespace headroom {

/// How the result follows from the operands.
enum class X86Formula {
  none,
  copy,
  extend,
  address,
  add,
  subtract,
  step_up,
  step_down,
  negate,
  shift,
  multiply,
  push,
  pop
};

/// What all instructions with one opcode share.
struct X86Opcode {
  Instruction traits;  ///< its Work, and its memory access without the address
  X86Formula formula = X86Formula::none;
  int first_address_operand = -1;  ///< of five: base, scale, index, displacement, segment
  unsigned addend = 0;             ///< which of the three sources of a multiply-add
  bool has_implicit_accumulator = false;
  bool merges_result = false;  ///< its first source only supplies the upper lanes
  Idiom on_equal_sources = Idiom::none;
  bool is_conditional_jump = false;
  bool is_string_operation = false;
  bool ignores_registers = false;
};

/// `decoded` is any instruction with the opcode. Only its text in Intel's syntax tells the size of an access.
X86Opcode classify_x86_opcode(const LlvmTarget& target, const llvm::MCInst& decoded,
                              const Printer& print_intel_syntax);

}  // namespace headroom
