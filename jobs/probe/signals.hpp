#pragma once

#include <csignal>

// The timers' signal. The probe keeps its handler installed and the signal unblocked, whatever the program
// sets; the program is told what it has set, and gets those signals that are not ours.

namespace headroom::probe {

/// It is ignored by default, so it does no harm after an exec, or if the handler is removed behind our back.
inline constexpr int timer_signal = SIGURG;

/// Returns false if the signal is not the probe's.
using TimerHandler = bool (*)(const siginfo_t& info, const ucontext_t& context);

void look_up_signal_functions();
bool install_timer_handler(TimerHandler handler);
/// For a thread that starts. Also takes the signal back from a program that has set it by a bare system call.
void claim_timer_signal();

/// Whether the program believes that the calling thread blocks it; a new thread inherits that.
bool program_blocks_timer_signal();
void inherit_blocked_timer_signal(bool is_blocked);

}  // namespace headroom::probe
