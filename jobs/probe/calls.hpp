#pragma once

#include <cstdint>

#include "jobs/probe/thread.hpp"

namespace headroom::probe {

void look_up_watched_calls();

/// Counts a call, and now and then sends the stack.
///
/// Calls are summed by their return address and stack depth. A stack is sent for the first few, then for ever
/// fewer or for every `long_ns` in them, standing for those since the last; and for every call that long,
/// standing for itself alone.
void tally_call(const Writer& writer, const TallyKey& key, std::uint64_t duration_ns, std::uint64_t bytes,
                std::uint64_t long_ns);

/// For one of `watched_calls`.
void note_call(std::uint16_t call, std::uint64_t return_address, std::uint64_t waited_ns);

}  // namespace headroom::probe
