#pragma once

#include <limits>
#include <span>
#include <string_view>

#include "analysis/model/trace.hpp"
#include "io/ovni/folder.hpp"

namespace headroom::ovni {

/// A part of a runtime that threads enter and leave.
struct Subsystem {
  std::string_view codes;  ///< pairs of the event that enters it and the one that leaves, separated by blanks
  std::string_view label;
  Release since = before_first_release;
  Release until = std::numeric_limits<Release>::max();
};

/// A channel that shows the innermost subsystem. The subsystems of a release have consecutive values.
struct Stack {
  EventType type;
  std::uint8_t first_value;
  std::span<const Subsystem> subsystems;
};

std::span<const Stack> subsystem_stacks();

}  // namespace headroom::ovni
