#pragma once

#include <chrono>
#include <csignal>
#include <deque>
#include <functional>
#include <optional>

#include "jobs/system/process.hpp"
#include "jobs/system/signal_witness.hpp"

namespace headroom::jobs {

/// While it lives, every signal that can be caught is kept for a child. The child gets each once: a second
/// one would make it write two checkpoints, or give up its orderly end.
class SignalRelay {
 public:
  SignalRelay();
  ~SignalRelay();
  SignalRelay(const SignalRelay&) = delete;
  SignalRelay& operator=(const SignalRelay&) = delete;

  /// For a child's `prepare`: gives it the signal mask that this process was started with.
  void release() const;
  /// For a child that may handle signals before wait_for() is called: after its fork, and before any thread.
  void start_witness();
  /// Passes signals on until the child ends. Calls `look` after 50 ms, and then at doubling intervals.
  Ending wait_for(Child& child, const std::function<void()>& look = [] {});
  /// The last signal that asked us to stop; 0 if none came.
  int stop_signal() const { return stop_signal_; }
  /// For a process that ends with the child's status: signals that come too late for the child end nothing.
  void hold_until_exit() { ::sigprocmask(SIG_BLOCK, nullptr, &original_); }

 private:
  using Clock = std::chrono::steady_clock;

  struct Arrival {
    siginfo_t info;
    Clock::time_point due;
    bool reached_group = false;
  };

  void receive(Clock::duration patience);
  void compare_with_witness();
  void pass_on(const Child& child);
  void follow_suspension(const Child& child);

  sigset_t original_{};
  int stop_signal_ = 0;
  int suspending_signal_ = 0;  ///< such as that of Ctrl-Z, until SIGCONT
  std::deque<Arrival> arrivals_;
  std::optional<SignalWitness> witness_;
};

/// Ends this process by `signal`, so that its parent sees what happened to the child.
[[noreturn]] void die_of(int signal);

}  // namespace headroom::jobs
