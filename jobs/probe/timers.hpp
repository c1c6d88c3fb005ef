#pragma once

// Sampling without perf: each thread has a timer on its own CPU time in user mode, whose signal handler sends
// the registers and, now and then, the stack. These do nothing while perf samples.

namespace headroom::probe {

void look_up_signal_functions();
void install_sampling_handler();
void start_sampling_thread();
void stop_sampling_thread();

/// Keeps the timer's signal from the thread. Before Linux 5.10 it can arrive inside a system call, and those
/// that wait with a time limit then fail with EINTR whatever the handler's flags.
class SamplingHold {
 public:
  SamplingHold();
  ~SamplingHold();
  SamplingHold(const SamplingHold&) = delete;
  SamplingHold& operator=(const SamplingHold&) = delete;
};

}  // namespace headroom::probe
