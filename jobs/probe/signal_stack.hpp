#pragma once

// The timers' signal is handled on a stack of ours, since a thread's or a coroutine's may have no room for
// it. A program's own alternate stack takes its place only if it is large enough.

namespace headroom::probe {

void look_up_signal_stack_function();
/// For the calling thread. False if there is no memory for it.
bool install_signal_stack();
void release_signal_stack();

}  // namespace headroom::probe
