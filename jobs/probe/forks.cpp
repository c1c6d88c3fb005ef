#include "jobs/probe/forks.hpp"

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/mpi_thread.hpp"
#include "jobs/probe/thread.hpp"
#include "jobs/probe/timers.hpp"
#include "jobs/probe/waits.hpp"

namespace headroom::probe {
namespace {

using ForkHandler = void (*)();

constinit NextFunction next_register_atfork("__register_atfork");
constinit NextFunction next_bare_fork("_Fork");

}  // namespace

void look_up_bare_fork() { next_bare_fork.address(); }

bool is_forking_system_call(long number) {
  constexpr long clone3 = 435;  // which old headers lack
#if defined(SYS_fork)
  if (number == SYS_fork) return true;
#endif
  return number == SYS_clone || number == clone3;
}

void leave_parents_channel() {
  this_thread.channel = nullptr;
  wait_clock.account = nullptr;
  team_wait.is_open = false;
  forget_timers();
  leave_parents_mpi();
}

/// What pthread_atfork calls. A child runs the handlers in this order, and libraries start before the probe.
HEADROOM_EXPORT int __register_atfork(ForkHandler prepare, ForkHandler parent, ForkHandler child,
                                      void* library) {
  static constinit std::atomic<bool> is_first = true;
  if (is_first.exchange(false))
    next_register_atfork.call(ForkHandler{}, ForkHandler{}, &leave_parents_channel, nullptr);
  return next_register_atfork.call(prepare, parent, child, library);
}

#if __GLIBC_PREREQ(2, 34)
HEADROOM_EXPORT pid_t _Fork() noexcept {
  const pid_t child = next_bare_fork.call();
  if (child == 0) leave_parents_channel();
  return child;
}
#endif

}  // namespace headroom::probe
