#pragma once

#include <array>
#include <string_view>

// The events in a file of the probe's samples. Each period is a time in nanoseconds.

namespace headroom::probe {

/// In the order of SampledState.
inline constexpr auto sample_event_names =
    std::to_array<std::string_view>({"cpu-timer:u", "system-call", "page-fault", "other-kernel", "blocked-io",
                                     "blocked-lock", "blocked-sleep", "blocked-other"});

// The file has all those events, whichever sampler wrote it. The summary of the side file tells which did.
inline constexpr const char* sampler_key = "sampler";
inline constexpr std::string_view timer_sampler = "CPU timers";
inline constexpr std::string_view user_timer_sampler = "CPU timers in user mode";
inline constexpr std::string_view perf_sampler = "perf";
/// Follows the name of a timer sampler.
inline constexpr std::string_view and_perf_sampler = ", and perf for programs without the probe";

}  // namespace headroom::probe
