#pragma once

#include <array>
#include <cstdint>
#include <optional>

// This folder unwinds stacks of x86-64 and AArch64, for the probe's signal handler and for copies of stacks
// alike. So it is all headers, and nothing in it allocates, throws or follows a pointer. It reads through a
// `Memory`: any class with `bool read(std::uint64_t address, void* to, std::size_t bytes)`.

namespace headroom::unwind {

enum class Machine : std::uint8_t { x86_64, aarch64 };

#if defined(__aarch64__)
inline constexpr Machine this_machine = Machine::aarch64;
#else
inline constexpr Machine this_machine = Machine::x86_64;
#endif

// Registers go by their DWARF numbers.
inline constexpr unsigned register_count = 32;
constexpr unsigned stack_register(Machine machine) { return machine == Machine::aarch64 ? 31 : 7; }
constexpr unsigned frame_register(Machine machine) { return machine == Machine::aarch64 ? 29 : 6; }
constexpr unsigned return_register(Machine machine) { return machine == Machine::aarch64 ? 30 : 16; }

struct Frame {
  Machine machine = this_machine;
  bool is_interrupted = true;        ///< else `pc` is a return address
  std::uint8_t vector_granules = 0;  ///< the length of SVE's vectors in words; 0 if unknown
  std::uint64_t pc = 0;
  std::array<std::uint64_t, register_count> registers{};

  std::uint64_t stack_pointer() const { return registers[stack_register(machine)]; }
  /// Within the instruction that is running. A return address may lie in the next function.
  std::uint64_t instruction() const { return is_interrupted ? pc : pc - 1; }
};

enum class Unwound : std::uint8_t { to_caller, at_outermost_frame, stuck };

/// How to recover a register of the caller. The CFA is the caller's stack pointer before the call.
enum class RuleKind : std::uint8_t {
  same_value,
  undefined,
  at_cfa_plus,
  cfa_plus,
  in_register,
  at_expression,
  expression
};

/// What leads from a frame at one address to its caller's. An expression is given by its distance from
/// `origin`.
struct Rules {
  static constexpr std::uint8_t cfa_by_expression = 0xff;

  std::uint64_t origin = 0;
  std::int64_t cfa_offset = 0;
  std::int32_t cfa_expression = 0;
  std::uint32_t changed_registers = 0;  ///< a bit for each whose rule was set
  std::uint8_t cfa_register = 0;
  std::uint8_t return_column = 0;
  bool is_signal_frame = false;
  std::array<RuleKind, register_count> kinds{};
  std::array<std::int32_t, register_count> operands{};

  /// Vector registers are passed over.
  void set(std::uint64_t number, RuleKind kind, std::int64_t operand = 0) {
    if (number >= register_count) return;
    changed_registers |= 1U << number;
    kinds[number] = kind;
    operands[number] = static_cast<std::int32_t>(operand);
  }
};

template <class Plain = std::uint64_t, class Memory>
std::optional<Plain> read_at(Memory& memory, std::uint64_t address) {
  Plain value{};
  return memory.read(address, &value, sizeof value) ? std::optional(value) : std::nullopt;
}

}  // namespace headroom::unwind
