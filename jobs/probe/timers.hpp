#pragma once

// Each thread has a timer on its own CPU time, whose signal handler unwinds the stack and sends a sample.
// These do nothing if `record` wants no timers.

namespace headroom::probe {

void prepare_sampling();
void start_sampling_thread();
void stop_sampling_thread();
/// In a forked child, which inherits none.
void forget_timers();
/// The time in between gets no samples.
void suspend_sampling_thread();
void resume_sampling_thread();

/// Keeps the timer's signal from the thread on kernels that can send it inside a system call, where those
/// that wait with a time limit would fail with EINTR whatever the handler's flags. On others it does nothing.
class SamplingHold {
 public:
  SamplingHold();
  ~SamplingHold();
  SamplingHold(const SamplingHold&) = delete;
  SamplingHold& operator=(const SamplingHold&) = delete;

 private:
  bool is_held_;
};

}  // namespace headroom::probe
