#pragma once

#include <cstdint>

namespace headroom {

/// What a thread was doing in the time that a sample stands for.
enum class SampledState : std::uint8_t {
  user,
  system_call,
  page_fault,
  other_kernel,
  blocked_in_io,
  blocked_on_lock,
  sleeping,
  other_blocked
};

constexpr bool is_blocked(SampledState state) { return state >= SampledState::blocked_in_io; }
constexpr bool is_in_kernel(SampledState state) { return state != SampledState::user && !is_blocked(state); }

}  // namespace headroom
