#pragma once

#include <array>

#include "jobs/probe/interpose.hpp"

namespace headroom::probe {

void look_up_io_calls();
/// Sends stdio's system calls through our wrappers. False if libc does not allow it.
bool wrap_streams();

/// For the wrapper of syscall(): whether call_watched_system_call() is to make this call.
bool is_watched_system_call(long number, long second_argument);
long call_watched_system_call(NextFunction& next, long number, const std::array<long, 6>& words);

}  // namespace headroom::probe
