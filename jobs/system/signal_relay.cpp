#include "jobs/system/signal_relay.hpp"

#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

namespace headroom::jobs {
namespace {

using namespace std::chrono_literals;

/// Slurm signals one process after another, so the witness may hear of a signal later than we do.
constexpr auto group_delay = 20ms;

sigset_t all_signals() {
  sigset_t signals{};
  sigfillset(&signals);
  return signals;
}

void mask_signal(int how, int signal) {
  sigset_t one{};
  sigemptyset(&one);
  sigaddset(&one, signal);
  ::sigprocmask(how, &one, nullptr);
}

bool suspends(int signal) { return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU; }

/// The kernel's news of our own children, CPU limit and failed writes.
bool is_about_us(const siginfo_t& info) {
  if (info.si_code == SI_USER) return info.si_pid == ::getpid();
  return info.si_code > 0 && (info.si_signo == SIGCHLD || info.si_signo == SIGXCPU);
}

/// As by sigqueue, which cannot address a group.
bool has_value(const siginfo_t& info) { return info.si_code < 0 && info.si_code != SI_TKILL; }

}  // namespace

SignalRelay::SignalRelay() {
  const sigset_t all = all_signals();
  ::sigprocmask(SIG_BLOCK, &all, &original_);
}

SignalRelay::~SignalRelay() { release(); }

void SignalRelay::release() const { ::sigprocmask(SIG_SETMASK, &original_, nullptr); }

void SignalRelay::start_witness() {
  if (!witness_) witness_.emplace();
}

Ending SignalRelay::wait_for(Child& child, const std::function<void()>& look) {
  start_witness();
  Clock::duration interval = 50ms;
  for (Clock::time_point next_look = Clock::now() + interval; !child.has_ended();) {
    receive((arrivals_.empty() ? next_look : std::min(next_look, arrivals_.front().due)) - Clock::now());
    pass_on(child);
    follow_suspension(child);
    if (Clock::now() < next_look) continue;
    look();
    interval *= 2;
    next_look = Clock::now() + interval;
  }
  // One that ended the child while we were busy would otherwise end us later, in place of the child's status.
  receive({});
  witness_.reset();
  return child.wait();
}

/// Waits for one signal, and takes all that are pending.
void SignalRelay::receive(Clock::duration patience) {
  constexpr std::int64_t second_ns = 1'000'000'000;
  const std::int64_t patience_ns = std::max(std::chrono::nanoseconds(patience), 0ns).count();
  const sigset_t all = all_signals();
  timespec limit{patience_ns / second_ns, patience_ns % second_ns};
  for (siginfo_t info{}; ::sigtimedwait(&all, &info, &limit) > 0; limit = {}) {
    if (is_about_us(info)) continue;
    if (info.si_signo == SIGINT || info.si_signo == SIGTERM) stop_signal_ = info.si_signo;
    arrivals_.push_back({info, Clock::now() + group_delay});
  }
}

// The witness is asked first, so that we have all that it has. A real-time signal counts each time. Others
// merge while they are pending, and SIGCONT and those that suspend wipe each other out.
void SignalRelay::compare_with_witness() {
  std::map<int, std::size_t> seen;
  for (const int signal : witness_->take_signals()) ++seen[signal];
  const bool has_seen_suspension = seen[SIGTSTP] + seen[SIGTTIN] + seen[SIGTTOU] > 0;
  receive({});
  for (Arrival& arrival : arrivals_) {
    const int signal = arrival.info.si_signo;
    if (arrival.reached_group || has_value(arrival.info)) continue;
    arrival.reached_group = seen[signal] > 0 || (suspends(signal) && seen[SIGCONT] > 0) ||
                            (signal == SIGCONT && has_seen_suspension);
    if (arrival.reached_group && signal >= SIGRTMIN) --seen[signal];
  }
}

void SignalRelay::pass_on(const Child& child) {
  const Clock::time_point now = Clock::now();
  const auto is_due = [&] { return !arrivals_.empty() && arrivals_.front().due <= now; };
  if (is_due()) compare_with_witness();
  for (; is_due(); arrivals_.pop_front()) {
    Arrival& arrival = arrivals_.front();
    const int signal = arrival.info.si_signo;
    if (suspends(signal) || signal == SIGCONT) suspending_signal_ = signal == SIGCONT ? 0 : signal;
    if (arrival.reached_group && ::getpgid(child.pid()) == ::getpgrp()) continue;
    if (!has_value(arrival.info)) {
      child.send(signal);
    } else if (::syscall(SYS_rt_sigqueueinfo, child.pid(), signal, &arrival.info) != 0 && errno == EAGAIN) {
      arrival.due = now + group_delay;  // its queue is full
      return;
    }
  }
}

// A shell waits for us, not for the child. We do not follow a debugger's SIGSTOP, since nobody would wake us.
void SignalRelay::follow_suspension(const Child& child) {
  if (suspending_signal_ == 0 || !arrivals_.empty() || !child.is_suspended()) return;
  const int signal = std::exchange(suspending_signal_, 0);
  std::raise(signal);
  mask_signal(SIG_UNBLOCK, signal);
  mask_signal(SIG_BLOCK, signal);
}

void die_of(int signal) {
  const rlimit no_core{};  // ours would replace the child's
  ::setrlimit(RLIMIT_CORE, &no_core);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  mask_signal(SIG_UNBLOCK, signal);
  ::_exit(signal_status_base + signal);
}

}  // namespace headroom::jobs
