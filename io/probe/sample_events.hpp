#pragma once

#include <array>
#include <string_view>

// The events in a file of the probe's samples. Each period is a time in nanoseconds.

namespace headroom::probe {

/// In the order of SampledState.
inline constexpr auto sample_event_names =
    std::to_array<std::string_view>({"cpu-timer:u", "system-call", "page-fault", "other-kernel", "blocked-io",
                                     "blocked-lock", "blocked-sleep", "blocked-other"});

}  // namespace headroom::probe
