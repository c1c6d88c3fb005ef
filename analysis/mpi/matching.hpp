#pragma once

#include "analysis/mpi/clock_offsets.hpp"
#include "analysis/mpi/links.hpp"

// Brings together the two ends of each message, and the members of each collective operation. All three
// functions are collective. docs/mpi.md has the rules for the waits and for the ideal network.

namespace headroom {

/// On an ideal network, a smaller message never makes its sender wait, unless the send is synchronous.
inline constexpr std::int64_t eager_limit_bytes = 32 << 10;

/// Turns the messages and collectives of the locations into their waits, sync points and replay steps.
/// `clocks` learns what they tell about the offsets between clocks, if it is given.
void match_events(LinkedRun& run, ClockSurvey* clocks);

// The two parts of that. They leave a call with all its waits, and nothing in order.
void match_messages(LinkedRun& run, ClockSurvey* clocks);
void match_collectives(LinkedRun& run, ClockSurvey* clocks);

}  // namespace headroom
