#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string_view>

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

/// By state: the file and function that stand in as the leaf of its samples, called from the sampled address.
inline constexpr auto stand_in_names =
    std::to_array<std::string_view>({"", "[system call]", "[page fault]", "[kernel]", "[blocked in I/O]",
                                     "[blocked on a lock]", "[sleeping]", "[blocked]"});

/// That of the samples whose leaf is in this module.
constexpr SampledState state_of_module(std::string_view name) {
  const auto* const found = std::ranges::find(stand_in_names, name);
  return found == stand_in_names.end() ? SampledState::user
                                       : static_cast<SampledState>(found - stand_in_names.begin());
}

}  // namespace headroom
