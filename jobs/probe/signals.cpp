#include "jobs/probe/signals.hpp"

#include <bit>
#include <cstdarg>
#include <utility>

#include "jobs/probe/forks.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/io_calls.hpp"
#include "jobs/probe/system_call.hpp"
#include "jobs/probe/thread.hpp"
#include "jobs/probe/timers.hpp"

namespace headroom::probe {
namespace {

constexpr std::uint64_t timer_signal_bit = std::uint64_t{1} << (timer_signal - 1);
constexpr std::uint64_t companion_bits = ~(timer_signal_bit | 1U << (SIGKILL - 1) | 1U << (SIGSTOP - 1));

/// Sanitizers do not replace this name. ThreadSanitizer would put off our handler until the stack has
/// changed.
constinit NextFunction libc_sigaction("__sigaction");
constinit NextFunction next_sigaction("sigaction");
constinit NextFunction next_signal("signal");
constinit NextFunction next_sysv_signal("__sysv_signal");
constinit NextFunction next_sigset("sigset");
constinit NextFunction next_sigprocmask("sigprocmask");
constinit NextFunction next_pthread_sigmask("pthread_sigmask");
constinit NextFunction next_syscall("syscall");

constinit TimerHandler timer_handler = nullptr;
constinit struct sigaction programs_action{};
/// A bit for each signal whose handler the program believes to block the timers' signal.
constinit std::atomic<std::uint64_t> masking_handlers = 0;

struct SignalMask {
  bool is_believed_blocked = false;
  bool is_truly_blocked = false;  ///< because a signal for the program has come
  std::uint64_t companions = 0;   ///< the signals that were blocked together with it

  /// If all its companions are gone from the true mask, the program has set that behind our back, as Go does.
  bool holds_in(std::uint64_t mask) const {
    return is_believed_blocked && (companions == 0 || (mask & companions) != 0);
  }
};
constinit thread_local SignalMask signal_mask;

/// The child of a vfork shares our variables, but has signals of its own.
bool owns_timer_signal() { return timer_handler && is_this_process(); }

std::uint64_t true_mask() {
  std::uint64_t mask = 0;
  system_call(SYS_rt_sigprocmask, SIG_BLOCK, nullptr, &mask, sizeof mask);
  return mask;
}

/// Returns whether it was blocked.
bool mask_timer_signal(int how) {
  std::uint64_t before = 0;
  system_call(SYS_rt_sigprocmask, how, &timer_signal_bit, &before, sizeof before);
  return (before & timer_signal_bit) != 0;
}

/// Sends it again, to stay pending until the program unblocks it or waits for it. The thread goes unsampled
/// meanwhile, lest the program take a timer's signal.
void put_off(const siginfo_t& info, ucontext_t& context) {
  suspend_sampling_thread();
  signal_mask.is_truly_blocked = true;
  sigaddset(&context.uc_sigmask, timer_signal);
  if (info.si_code == SI_TKILL) {
    system_call(SYS_rt_tgsigqueueinfo, this_pid, system_call(SYS_gettid), timer_signal, &info);
  } else if (system_call(SYS_rt_sigqueueinfo, this_pid, timer_signal, &info) != 0) {
    system_call(SYS_kill, this_pid, timer_signal);
  }
}

void on_signal(int /*signal*/, siginfo_t* info, void* context) {
  if (timer_handler(*info, *static_cast<ucontext_t*>(context))) return;
  // If it comes though we have blocked it, the program has let it through, as with sigsuspend.
  const std::uint64_t interrupted_mask = static_cast<ucontext_t*>(context)->uc_sigmask.__val[0];
  if (signal_mask.holds_in(interrupted_mask) && !signal_mask.is_truly_blocked && owns_timer_signal())
    return put_off(*info, *static_cast<ucontext_t*>(context));
  const struct sigaction action = programs_action;
  if (action.sa_handler == SIG_IGN || action.sa_handler == SIG_DFL) return;
  if ((static_cast<unsigned>(action.sa_flags) & SA_RESETHAND) != 0) programs_action.sa_handler = SIG_DFL;
  const std::uint64_t mask = interrupted_mask | action.sa_mask.__val[0] |
                             ((action.sa_flags & SA_NODEFER) != 0 ? 0 : timer_signal_bit);
  system_call(SYS_rt_sigprocmask, SIG_SETMASK, &mask, nullptr, sizeof mask);
  if ((action.sa_flags & SA_SIGINFO) != 0) return action.sa_sigaction(timer_signal, info, context);
  action.sa_handler(timer_signal);
}

/// Whatever else was installed becomes the program's action.
bool install_own_action() {
  struct sigaction action{}, before{};
  action.sa_sigaction = on_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  // Also libc's own signals, so that no thread is cancelled in the handler.
  action.sa_mask.__val[0] = ~std::uint64_t{0};
  if (libc_sigaction.call(timer_signal, &action, &before) != 0) return false;
  if (before.sa_sigaction != on_signal) programs_action = before;
  return true;
}

sighandler_t set_handler(NextFunction& next, int signal, sighandler_t handler, unsigned flags) {
  if (signal != timer_signal || !owns_timer_signal()) return next.call<sighandler_t>(signal, handler);
  programs_action.sa_flags = static_cast<int>(flags);
  return std::exchange(programs_action.sa_handler, handler);
}

/// After the program has set the mask, so the kernel has checked the pointers. The first word of each is
/// given.
void amend_mask(int how, const std::uint64_t* signals, std::uint64_t* before) {
  const bool is_named = signals && (*signals & timer_signal_bit) != 0;
  if (before && signal_mask.holds_in(*before)) *before |= timer_signal_bit;
  if (signals && how == SIG_UNBLOCK) signal_mask.companions &= ~*signals;
  const bool is_set = is_named || (signals && how == SIG_SETMASK && signal_mask.is_believed_blocked);
  if (!is_set || !owns_timer_signal()) return;
  const SignalMask wanted{.is_believed_blocked = is_named && how != SIG_UNBLOCK,
                          .companions = *signals & companion_bits};
  const bool was_put_off = std::exchange(signal_mask, wanted).is_truly_blocked;
  if (was_put_off) resume_sampling_thread();
  if (was_put_off || signal_mask.is_believed_blocked) mask_timer_signal(SIG_UNBLOCK);
}

int set_mask(NextFunction& next, int how, const sigset_t* signals, sigset_t* before) {
  const std::uint64_t wanted = signals ? signals->__val[0] : 0;  // `before` may be the same set
  const int result = next.call(how, signals, before);
  if (result == 0) amend_mask(how, signals ? &wanted : nullptr, before ? before->__val : nullptr);
  return result;
}

}  // namespace

void look_up_signal_functions() {
  for (NextFunction* function : {&libc_sigaction, &next_sigaction, &next_signal, &next_sysv_signal,
                                 &next_sigset, &next_sigprocmask, &next_pthread_sigmask, &next_syscall})
    function->address();
  look_up_bare_fork();
}

bool install_timer_handler(TimerHandler handler) {
  timer_handler = handler;
  if (!install_own_action()) timer_handler = nullptr;
  return timer_handler != nullptr;
}

void claim_timer_signal() {
  install_own_action();
  const std::uint64_t mask = true_mask();
  const bool is_blocked = (mask & timer_signal_bit) != 0;
  signal_mask = {.is_believed_blocked = is_blocked || signal_mask.is_believed_blocked,
                 .companions = mask & companion_bits};
  if (is_blocked) mask_timer_signal(SIG_UNBLOCK);
}

bool program_blocks_timer_signal() {
  return signal_mask.is_believed_blocked && signal_mask.holds_in(true_mask());
}
void inherit_blocked_timer_signal(bool is_blocked) { signal_mask.is_believed_blocked = is_blocked; }

SamplingHold::SamplingHold()
    : is_held_(control->timers == TimerClock::user_time && timer_handler && !mask_timer_signal(SIG_BLOCK)) {}

SamplingHold::~SamplingHold() {
  if (is_held_) mask_timer_signal(SIG_UNBLOCK);
}

HEADROOM_EXPORT int sigaction(int signal, const struct sigaction* action, struct sigaction* before) noexcept {
  if (!owns_timer_signal()) return next_sigaction.call(signal, action, before);
  struct sigaction wanted = action ? *action : programs_action;
  if (signal == timer_signal) {
    std::swap(wanted, programs_action);
    if (before) *before = wanted;
    return 0;
  }
  // The program's handlers are sampled too.
  const bool masks = (wanted.sa_mask.__val[0] & timer_signal_bit) != 0;
  wanted.sa_mask.__val[0] &= ~timer_signal_bit;
  if (const int result = next_sigaction.call(signal, action ? &wanted : nullptr, before)) return result;
  const std::uint64_t bit = std::uint64_t{1} << (signal - 1);
  if (before && (masking_handlers & bit) != 0) before->sa_mask.__val[0] |= timer_signal_bit;
  if (action) masks ? masking_handlers |= bit : masking_handlers &= ~bit;
  return 0;
}
HEADROOM_FOR_LIBC_ONLY(signal, HEADROOM_FIRST_GLIBC)
HEADROOM_EXPORT sighandler_t headroom_signal(int signal, sighandler_t handler) noexcept {
  return set_handler(next_signal, signal, handler, SA_RESTART);
}
HEADROOM_EXPORT sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  return set_handler(next_sysv_signal, signal, handler, SA_RESETHAND | SA_NODEFER);
}
HEADROOM_EXPORT sighandler_t sysv_signal(int signal, sighandler_t handler) noexcept {
  return __sysv_signal(signal, handler);
}
HEADROOM_EXPORT sighandler_t bsd_signal(int signal, sighandler_t handler) noexcept {
  return headroom_signal(signal, handler);
}
HEADROOM_FOR_LIBC_ONLY(sigset, HEADROOM_FIRST_GLIBC)
HEADROOM_EXPORT sighandler_t headroom_sigset(int signal, sighandler_t handler) noexcept {
  if (signal != timer_signal || !owns_timer_signal()) return next_sigset.call<sighandler_t>(signal, handler);
  const sighandler_t before =
      handler == SIG_HOLD ? programs_action.sa_handler : set_handler(next_sigset, signal, handler, 0);
  sigset_t only{{timer_signal_bit}}, mask{};
  set_mask(next_sigprocmask, handler == SIG_HOLD ? SIG_BLOCK : SIG_UNBLOCK, &only, &mask);
  return (mask.__val[0] & timer_signal_bit) != 0 ? SIG_HOLD : before;
}
HEADROOM_EXPORT int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return set_mask(next_sigprocmask, how, signals, before);
}
HEADROOM_EXPORT int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return set_mask(next_pthread_sigmask, how, signals, before);
}

HEADROOM_EXPORT long syscall(long number, ...) noexcept {
  std::array<std::uint64_t*, 6> words{};
  va_list arguments;
  va_start(arguments, number);
  for (std::uint64_t*& word : words) word = va_arg(arguments, std::uint64_t*);
  va_end(arguments);
  if (is_watched_system_call(number, reinterpret_cast<long>(words[1])))
    return call_watched_system_call(next_syscall, number, std::bit_cast<std::array<long, 6>>(words));
  // The call would overwrite the set that it is given.
  std::uint64_t wanted_mask = 0;
  if (number == SYS_rt_sigprocmask && words[1] && words[1] == words[2]) words[1] = &(wanted_mask = *words[1]);
  const long result =
      next_syscall.call<long>(number, words[0], words[1], words[2], words[3], words[4], words[5]);
  if (result != 0) return result;
  if (is_forking_system_call(number)) leave_parents_channel();
  const auto first = static_cast<int>(reinterpret_cast<long>(words[0]));
  if (number == SYS_rt_sigprocmask) amend_mask(first, words[1], words[2]);
  if (number == SYS_rt_sigaction && first == timer_signal && owns_timer_signal()) install_own_action();
  return 0;
}

}  // namespace headroom::probe
