#include "io/file/stop_signals.hpp"

#include <unistd.h>

#include <array>
#include <atomic>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace headroom {
namespace {

/// Whole lines, because a handler may not format.
constexpr std::array<std::pair<int, std::string_view>, 7> stop_messages{
    {{SIGTERM,
      "headroom: error: stopped by SIGTERM: the job reached its time limit, was cancelled, or lost a rank\n"},
     {SIGXCPU, "headroom: error: stopped by SIGXCPU: the limit on CPU time ('ulimit -t') is reached\n"},
     {SIGINT, "headroom: error: stopped by SIGINT\n"},
     {SIGHUP, "headroom: error: stopped by SIGHUP\n"},
     {SIGUSR1, "headroom: error: stopped by SIGUSR1\n"},
     {SIGUSR2, "headroom: error: stopped by SIGUSR2\n"},
     {SIGPIPE, ""}}};

pid_t stoppable_process = 0;
std::atomic<bool> names_stop_signal = false;
// Any thread may get the signal, also one of MPI's. A thread takes the lock only with the signals blocked, so
// the handler never waits for the thread that it has interrupted.
std::atomic_flag stop_lock;
std::vector<const char*> unfinished_files;

void take_stop_lock() {
  while (stop_lock.test_and_set()) continue;
}

sigset_t stop_signals() {
  sigset_t signals{};
  sigemptyset(&signals);
  for (const auto& [signal, message] : stop_messages) sigaddset(&signals, signal);
  return signals;
}

void stop_process(int signal) {
  // Between fork and exec, a child has this handler too.
  if (::getpid() == stoppable_process) {
    take_stop_lock();
    for (const char* path : unfinished_files) ::unlink(path);
    for (const auto& [number, message] : stop_messages) {
      if (number == signal && names_stop_signal)
        std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
    }
  }
  sigset_t own{};
  sigemptyset(&own);
  sigaddset(&own, signal);
  std::signal(signal, SIG_DFL);
  ::pthread_sigmask(SIG_UNBLOCK, &own, nullptr);
  std::raise(signal);
  ::_exit(128 + signal);  // the first process of a container survives that
}

void handle_unless_ignored(int signal, void (*handler)(int)) {
  struct sigaction action{};
  if (::sigaction(signal, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) return;
  action.sa_handler = handler;
  action.sa_mask = stop_signals();
  ::sigaction(signal, &action, nullptr);
}

}  // namespace

void stop_cleanly_on_signals(bool prints_the_cause) {
  stoppable_process = ::getpid();
  names_stop_signal = prints_the_cause;
  for (const auto& [signal, message] : stop_messages) handle_unless_ignored(signal, stop_process);
  handle_unless_ignored(SIGXFSZ, [](int) {});  // SIG_IGN would be inherited
}

StopDeferred::StopDeferred() {
  const sigset_t signals = stop_signals();
  ::pthread_sigmask(SIG_BLOCK, &signals, &original_);
  take_stop_lock();
}

StopDeferred::~StopDeferred() {
  stop_lock.clear();
  ::pthread_sigmask(SIG_SETMASK, &original_, nullptr);
}

RemovedOnStop::RemovedOnStop(std::string path) : path_(std::move(path)) {
  const StopDeferred deferred;
  unfinished_files.push_back(path_.c_str());
}

RemovedOnStop::~RemovedOnStop() {
  const StopDeferred deferred;
  std::erase(unfinished_files, path_.c_str());
}

}  // namespace headroom
