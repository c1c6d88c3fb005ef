#include "jobs/probe/timers.hpp"

#include <csignal>
#include <utility>

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/thread.hpp"

namespace headroom::probe {
namespace {

/// Linux never sends it, and unlike SIGPROF and the real-time signals, no library has a use for it.
constexpr int timer_signal = SIGSTKFLT;
/// The kernel's name for the calling thread's time in user mode: CPUCLOCK_VIRT of thread 0. With the usual
/// clock of a thread, page faults would count for the loops that cause them, which they do not with perf.
constexpr clockid_t user_time_clock = -3;
/// CPUCLOCK_PROF: the same with the time in the kernel.
constexpr clockid_t tick_time_clock = -4;

constinit NextFunction next_sigaction("sigaction");
constinit NextFunction next_signal("signal");
constinit NextFunction next_sysv_signal("__sysv_signal");
constinit NextFunction next_sigprocmask("sigprocmask");
constinit NextFunction next_pthread_sigmask("pthread_sigmask");

constinit bool is_sampling = false;
/// What the program believes to be the action for the timers' signal.
constinit struct sigaction programs_action{};

struct CpuTimes {
  std::uint64_t user_ticks_ns = 0;
  std::uint64_t ticks_ns = 0;
  std::uint64_t exact_ns = 0;
};

CpuTimes cpu_times() {
  return {clock_ns(user_time_clock), clock_ns(tick_time_clock), clock_ns(CLOCK_THREAD_CPUTIME_ID)};
}

struct SampleTimer {
  int id = -1;
  CpuTimes sampled_until;
  std::uint64_t since_stack_ns = 0;
};
constinit thread_local SampleTimer sample_timer;

void mask_timer_signal(int how) {
  const KeptErrno kept;
  const std::uint64_t mask = std::uint64_t{1} << (timer_signal - 1);
  ::syscall(SYS_rt_sigprocmask, how, &mask, nullptr, sizeof mask);
}

void act_for_program(siginfo_t* info, void* context) {
  if (programs_action.sa_handler == SIG_IGN) return;
  if (programs_action.sa_handler == SIG_DFL) {
    next_sigaction.call(timer_signal, &programs_action, nullptr);
    ::raise(timer_signal);
  } else if ((programs_action.sa_flags & SA_SIGINFO) != 0) {
    programs_action.sa_sigaction(timer_signal, info, context);
  } else {
    programs_action.sa_handler(timer_signal);
  }
}

// The kernel looks at CPU timers only at its tick, and counts the whole tick for the mode that it finds. A
// thread that often sleeps or yields can miss its share of ticks, so a sample weighs the exact CPU time since
// the last, times the share of ticks in user mode.
void take_sample(const Writer& writer, const ucontext_t& context) {
  constexpr std::uint64_t longest_delay_ns = 100'000'000;
  const CpuTimes now = cpu_times();
  const CpuTimes last = std::exchange(sample_timer.sampled_until, now);
  const std::uint64_t user_ticks_ns = now.user_ticks_ns - last.user_ticks_ns;
  if (user_ticks_ns == 0) return;
  if (user_ticks_ns > control->sample_period_ns + longest_delay_ns) {  // the signal was blocked
    control->lost_samples += user_ticks_ns / control->sample_period_ns;
    return;
  }
  const double user_share = static_cast<double>(user_ticks_ns) /
                            static_cast<double>(std::max(now.ticks_ns - last.ticks_ns, user_ticks_ns));
  SampleBody sample{
      .period_ns = static_cast<std::uint64_t>(user_share * static_cast<double>(now.exact_ns - last.exact_ns)),
      .registers = registers_of(context)};
  std::string_view stack;
  sample_timer.since_stack_ns += sample.period_ns;
  if (sample_timer.since_stack_ns >= control->stack_period_ns) {
    sample.stack_period_ns = std::exchange(sample_timer.since_stack_ns, 0);
    stack = stack_above(sample.registers[stack_register]);
  }
  show_code(sample.registers[pc_register], false);
  if (!writer.send(MessageKind::sample, bytes_of(sample), stack)) ++control->lost_samples;
}

void on_timer_signal(int /*signal*/, siginfo_t* info, void* context) {
  if (info->si_code != SI_TIMER || info->si_value.sival_ptr != &programs_action)
    return act_for_program(info, context);
  const KeptErrno kept;
  if (const Writer writer{}) take_sample(writer, *static_cast<const ucontext_t*>(context));
}

sighandler_t set_handler(NextFunction& next, int signal, sighandler_t handler) {
  if (!is_sampling || signal != timer_signal) return next.call<sighandler_t>(signal, handler);
  programs_action.sa_flags = 0;
  return std::exchange(programs_action.sa_handler, handler);
}

/// Threads often block all signals, and must still be sampled.
int set_mask(NextFunction& next, int how, const sigset_t* signals, sigset_t* before) {
  if (!is_sampling || !signals || how == SIG_UNBLOCK) return next.call(how, signals, before);
  sigset_t others = *signals;
  sigdelset(&others, timer_signal);
  return next.call(how, &others, before);
}

}  // namespace

void look_up_signal_functions() {
  for (NextFunction* function :
       {&next_sigaction, &next_signal, &next_sysv_signal, &next_sigprocmask, &next_pthread_sigmask})
    function->address();
}

void install_sampling_handler() {
  if (control->sample_period_ns == 0) return;
  struct sigaction action{};
  action.sa_sigaction = on_timer_signal;
  action.sa_flags = SA_SIGINFO | SA_RESTART | SA_ONSTACK;
  sigfillset(&action.sa_mask);
  is_sampling = next_sigaction.call(timer_signal, &action, &programs_action) == 0;
}

// By bare system calls, because older versions of libc allocate here, and keep timers in another library.
void start_sampling_thread() {
  if (!is_sampling) return;
  sample_timer = {.sampled_until = cpu_times()};
  sigevent event{};
  event.sigev_value.sival_ptr = &programs_action;
  event.sigev_signo = timer_signal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = static_cast<pid_t>(this_thread.tid);
  if (::syscall(SYS_timer_create, user_time_clock, &event, &sample_timer.id) != 0) {
    ++control->unseen_threads;
    return;
  }
  const auto period_ns = static_cast<long>(control->sample_period_ns);
  const timespec period{period_ns / 1'000'000'000, period_ns % 1'000'000'000};
  const itimerspec setting{period, period};
  ::syscall(SYS_timer_settime, sample_timer.id, 0, &setting, nullptr);
  mask_timer_signal(SIG_UNBLOCK);
}

void stop_sampling_thread() {
  if (sample_timer.id >= 0) ::syscall(SYS_timer_delete, std::exchange(sample_timer.id, -1));
}

SamplingHold::SamplingHold() {
  if (is_sampling) mask_timer_signal(SIG_BLOCK);
}

SamplingHold::~SamplingHold() {
  if (is_sampling) mask_timer_signal(SIG_UNBLOCK);
}

// A program that resets every signal's action would otherwise be ended by the next sample.
HEADROOM_EXPORT int sigaction(int signal, const struct sigaction* action, struct sigaction* before) noexcept {
  if (!is_sampling || signal != timer_signal) return next_sigaction.call(signal, action, before);
  const struct sigaction known = programs_action;
  if (action) programs_action = *action;
  if (before) *before = known;
  return 0;
}
HEADROOM_EXPORT sighandler_t signal(int signal, sighandler_t handler) noexcept {
  return set_handler(next_signal, signal, handler);
}
HEADROOM_EXPORT sighandler_t __sysv_signal(int signal, sighandler_t handler) noexcept {
  return set_handler(next_sysv_signal, signal, handler);
}
HEADROOM_EXPORT int sigprocmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return set_mask(next_sigprocmask, how, signals, before);
}
HEADROOM_EXPORT int pthread_sigmask(int how, const sigset_t* signals, sigset_t* before) noexcept {
  return set_mask(next_pthread_sigmask, how, signals, before);
}

}  // namespace headroom::probe
