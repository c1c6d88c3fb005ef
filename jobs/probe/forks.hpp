#pragma once

// A forked child still maps its parent's channel, which only one thread may write. It lets go of it before
// any code of the program runs: a library's fork handler, or whatever follows a fork that runs no handlers.

namespace headroom::probe {

void look_up_bare_fork();
bool is_forking_system_call(long number);
/// In a child that has memory of its own.
void leave_parents_channel();

}  // namespace headroom::probe
