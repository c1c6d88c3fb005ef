#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

namespace headroom::perf {

/// The registers of one frame, by their DWARF numbers, and the dump of the stack above the leaf.
struct FrameState {
  bool is_aarch64 = false;  ///< else x86-64
  std::uint64_t pc = 0;
  std::array<std::uint64_t, 32> registers{};
  std::uint64_t stack_begin = 0;
  std::string_view stack;

  /// From the registers of a sample, in perf's order. Nothing if they lack the stack pointer or the pc.
  static std::optional<FrameState> of_sample(std::uint64_t register_mask, std::string_view values,
                                             std::string_view stack);
};

enum class Unwound { to_caller, at_outermost_frame, stuck };

/// For code that is known to keep frame pointers.
Unwound step_by_frame_pointer(FrameState& frame);

}  // namespace headroom::perf
