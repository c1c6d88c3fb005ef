#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "io/unwind/copied_memory.hpp"
#include "io/unwind/frame.hpp"

namespace headroom::perf {

using unwind::Unwound;

/// One frame, and the dump of the stack above the leaf.
struct FrameState : unwind::Frame {
  unwind::CopiedMemory stack;

  /// From the registers of a sample, in perf's order. Nothing if they lack the stack pointer or the pc.
  static std::optional<FrameState> of_sample(std::uint64_t register_mask, std::string_view values,
                                             std::string_view stack);
  /// Turns it into its caller's. `table` holds the rules' expressions.
  Unwound step(const unwind::Rules& rules, const unwind::CopiedMemory& table = {});
};

/// For code that is known to keep frame pointers.
Unwound step_by_frame_pointer(FrameState& frame);

}  // namespace headroom::perf
