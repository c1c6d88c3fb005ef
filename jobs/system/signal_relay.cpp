#include "jobs/system/signal_relay.hpp"

#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <thread>

#include "jobs/system/node.hpp"

namespace headroom::jobs {

SignalRelay::SignalRelay() {
  sigemptyset(&held_);
  for (const int signal :
       {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGALRM, SIGURG, SIGXCPU, SIGCHLD}) {
    sigaddset(&held_, signal);
  }
  ::sigprocmask(SIG_BLOCK, &held_, &original_);
}

SignalRelay::~SignalRelay() { release(); }

void SignalRelay::release() const { ::sigprocmask(SIG_SETMASK, &original_, nullptr); }

Ending SignalRelay::wait_for(Child& child, const std::function<void()>& look) {
  start_witness();
  for (std::time_t interval_ms = 50; !child.has_ended();) {
    const timespec interval{interval_ms / 1000, interval_ms % 1000 * 1'000'000};
    const int signal = ::sigtimedwait(&held_, nullptr, &interval);
    if (signal < 0 && errno == EAGAIN) {
      look();
      interval_ms *= 2;
    }
    if (signal < 0 || signal == SIGCHLD) continue;
    if (signal == SIGINT || signal == SIGTERM) stop_signal_ = signal;
    if (!reached_whole_group(signal) || ::getpgid(child.pid()) != ::getpgrp()) child.send(signal);
  }
  // One that ended the child while we were busy would otherwise end us later, in place of the child's status.
  const timespec at_once{};
  for (int signal = 0; (signal = ::sigtimedwait(&held_, nullptr, &at_once)) > 0;) {
    if (signal == SIGINT || signal == SIGTERM) stop_signal_ = signal;
  }
  witness_.reset();
  return child.wait();
}

// It inherits our mask, so whatever it is sent stays pending.
void SignalRelay::start_witness() {
  witness_.emplace(Texts{"/bin/sleep", "1000000000"}, [] { ::prctl(PR_SET_PDEATHSIG, SIGKILL); });
}

bool SignalRelay::reached_whole_group(int signal) {
  std::this_thread::sleep_for(std::chrono::milliseconds(20));  // Slurm signals one process after another
  if (!is_signal_pending(witness_->pid(), signal)) return false;
  start_witness();
  return true;
}

void die_of(int signal) {
  const rlimit no_core{};  // ours would replace the child's
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  ::_exit(signal_status_base + signal);
}

}  // namespace headroom::jobs
