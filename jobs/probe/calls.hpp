#pragma once

#include <cstdint>

namespace headroom::probe {

void look_up_watched_calls();

/// Counts a call of one of `watched_calls`, and now and then sends the stack.
///
/// Calls are summed by their return address and stack depth. A stack is sent for the first few, then for ever
/// fewer or for every 5 ms of waiting, standing for those since the last; and for every wait that long,
/// standing for itself alone.
void note_call(std::uint16_t call, std::uint64_t return_address, std::uint64_t waited_ns);

}  // namespace headroom::probe
