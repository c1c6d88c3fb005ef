#pragma once

#include <csignal>
#include <functional>
#include <optional>

#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// While it lives, the signals with which users and batch systems address a job are kept for a child. The
/// child gets each once: a second one would make it write two checkpoints, or give up its orderly end.
class SignalRelay {
 public:
  SignalRelay();
  ~SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;

  /// For a child's `prepare`: gives it the signal mask that this process was started with.
  void release() const;
  /// Passes signals on until the child ends. Calls `look` after 50 ms, and then at doubling intervals.
  Ending wait_for(Child& child, const std::function<void()>& look = [] {});
  /// The last signal that asked us to stop; 0 if none came.
  int stop_signal() const { return stop_signal_; }

 private:
  void start_witness();
  bool reached_whole_group(int signal);

  sigset_t held_{};
  sigset_t original_{};
  int stop_signal_ = 0;
  /// A sleeping member of our process group. Terminals, mpirun and Slurm signal the whole group, `kill` only
  /// us, and nothing in a signal tells which it was.
  std::optional<Child> witness_;
};

/// Ends this process by `signal`, so that its parent sees what happened to the child.
[[noreturn]] void die_of(int signal);

}  // namespace headroom::jobs
