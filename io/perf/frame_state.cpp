#include "io/perf/frame_state.hpp"

#include <bit>

#include "io/perf/byte_cursor.hpp"
#include "io/unwind/frame_step.hpp"

namespace headroom::perf {

std::optional<FrameState> FrameState::of_sample(std::uint64_t register_mask, std::string_view values,
                                                std::string_view stack) {
  constexpr std::size_t aarch64_pc_bit = 32;
  constexpr std::size_t x86_pc_bit = 8;
  constexpr std::array<std::size_t, 8> x86_first_registers{0, 3, 2, 1, 4, 5, 6, 7};
  const bool is_aarch64 = (register_mask >> aarch64_pc_bit & 1) != 0;
  FrameState frame;
  frame.machine = is_aarch64 ? unwind::Machine::aarch64 : unwind::Machine::x86_64;
  ByteCursor cursor(values);
  for (std::uint64_t left = register_mask; left != 0 && !cursor.rest().empty(); left &= left - 1) {
    const auto bit = static_cast<std::size_t>(std::countr_zero(left));
    const std::uint64_t value = cursor.u64();
    if (bit == (is_aarch64 ? aarch64_pc_bit : x86_pc_bit)) {
      frame.pc = value;
    } else if (is_aarch64) {
      if (bit < frame.registers.size()) frame.registers[bit] = value;
    } else if (bit < x86_first_registers.size()) {
      frame.registers[x86_first_registers[bit]] = value;
    } else if (bit >= 16 && bit < 24) {
      frame.registers[bit - 8] = value;
    }
  }
  frame.stack = {frame.stack_pointer(), stack};
  return frame.pc != 0 && frame.stack.begin != 0 ? std::optional(frame) : std::nullopt;
}

Unwound FrameState::step(const unwind::Rules& rules, const unwind::CopiedMemory& table) {
  const unwind::Frame& self = *this;
  return unwind::step(rules, table, stack, unwind::Frame(self), *this);
}

Unwound step_by_frame_pointer(FrameState& frame) {
  return frame.step(unwind::rules_of_frame_pointer(frame.machine));
}

}  // namespace headroom::perf
