#include "jobs/probe/timers.hpp"

#include <fcntl.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <utility>

#include "jobs/probe/interrupted.hpp"
#include "jobs/probe/samples.hpp"
#include "jobs/probe/signal_stack.hpp"
#include "jobs/probe/signals.hpp"
#include "jobs/probe/system_call.hpp"

// The kernel looks at CPU timers only at its tick, and counts the whole tick for the mode that it finds. Our
// timer is due after a nanosecond, so every tick that hits the thread sends a signal. It arrives on the way
// back to user mode, and so at the instruction that entered the kernel.

namespace headroom::probe {
namespace {

/// The kernel's names for the calling thread's ticks: CPUCLOCK_VIRT has those in user mode, CPUCLOCK_PROF
/// all.
constexpr clockid_t user_ticks_clock = -3;
constexpr clockid_t all_ticks_clock = -4;
/// Tells our timers from the program's.
constexpr int timer_mark = 0x68656164;

constinit std::uint64_t tick_ns = 0;  ///< 0 while there are no timers

struct CpuUsage {
  std::uint64_t user_ticks_ns = 0;
  std::uint64_t ticks_ns = 0;
  std::uint64_t exact_ns = 0;
  long page_faults = 0;
};

CpuUsage cpu_usage() {
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  return {kernel_clock_ns(user_ticks_clock), kernel_clock_ns(all_ticks_clock),
          kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID), usage.ru_minflt + usage.ru_majflt};
}

/// A perf event on the thread's CPU time that sends the same signal, at any rate and any moment. It is silent
/// in the kernel, so it interrupts no call. A mapping keeps it alive, so the program has no file of ours.
class FastClock {
 public:
  bool is_running() const { return mapping_ > 0; }
  bool has_sent(const siginfo_t& info) const {
    return period_ns_ != 0 && info.si_code == POLL_IN &&
           (info.si_fd == file_ || info.si_fd == previous_file_);
  }
  std::uint64_t period_ns() const { return period_ns_; }

  /// The first period is a random part of one, so that short threads get their share.
  void start(std::uint64_t period_ns) {
    constexpr std::uint64_t shortest_period_ns = 100'000;
    period_ns_ = std::max(period_ns, shortest_period_ns);
    is_in_first_period_ = true;
    open(1 + static_cast<std::uint64_t>(random_fraction() * static_cast<double>(period_ns_)));
  }
  void note_signal() {
    if (!std::exchange(is_in_first_period_, false)) return;
    stop();
    open(period_ns_);
  }
  void stop() {
    if (is_running()) system_call(SYS_munmap, std::exchange(mapping_, 0), page_bytes);
  }

 private:
  static constexpr std::size_t page_bytes = 4096;

  void open(std::uint64_t period_ns) {
    perf_event_attr event{};
    event.type = PERF_TYPE_SOFTWARE;
    event.size = PERF_ATTR_SIZE_VER0;
    event.config = PERF_COUNT_SW_TASK_CLOCK;
    event.sample_period = period_ns;
    event.disabled = event.exclude_kernel = event.exclude_hv = 1;
    const long file = system_call(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (file < 0) return;
    previous_file_ = std::exchange(file_, file);
    const f_owner_ex owner{F_OWNER_TID, static_cast<pid_t>(this_thread.tid)};
    if (system_call(SYS_fcntl, file, F_SETOWN_EX, &owner) == 0 &&
        system_call(SYS_fcntl, file, F_SETSIG, timer_signal) == 0 &&
        system_call(SYS_fcntl, file, F_SETFL, O_ASYNC) == 0)
      mapping_ = system_call(SYS_mmap, nullptr, page_bytes, PROT_READ, MAP_SHARED, file, 0);
    if (is_running()) system_call(SYS_ioctl, file, PERF_EVENT_IOC_ENABLE, 0);
    system_call(SYS_close, file);
  }

  std::uint64_t period_ns_ = 0;
  long mapping_ = 0;
  long file_ = -1;
  long previous_file_ = -1;
  bool is_in_first_period_ = false;
};

struct SampleTimer {
  int id = -1;
  bool has_ticked = false;
  CpuUsage at_last_tick;
  std::uint64_t unweighed_ns = 0;     ///< exact CPU time that no tick has stood for yet
  std::uint64_t least_period_ns = 0;  ///< for the cost of unwinding
  Thinning user;
  Thinning kernel;
  FastClock fast_clock;
};
constinit thread_local SampleTimer sample_timer;

/// It slows each switch of the thread, so it runs only where ticks will not do.
bool needs_fast_clock() {
  const std::uint64_t period_ns = sampling_period_ns();
  return period_ns != 0 &&
         (period_ns < tick_ns * 19 / 20 ||
          (control->do_ticks_miss_short_threads && sample_timer.at_last_tick.exact_ns < short_life_ns));
}

void set_timer(long period_ns) {
  const itimerspec setting{{0, period_ns}, {0, period_ns}};
  system_call(SYS_timer_settime, sample_timer.id, 0, &setting, nullptr);
}

/// `time_ns` is what the signal stands for, and `step_ns` the usual time between two.
void take_sample(SampledState state, std::uint64_t time_ns, std::uint64_t step_ns,
                 const ucontext_t& context) {
  constexpr std::uint64_t period_for_each_frame_ns = 5'000;
  const std::uint64_t period_ns = std::max(sampling_period_ns(), sample_timer.least_period_ns);
  if (period_ns > step_ns * 21 / 20)
    time_ns =
        (state == SampledState::user ? sample_timer.user : sample_timer.kernel).weight_ns(time_ns, period_ns);
  const Writer writer;
  if (time_ns == 0 || !writer) return;
  send_interrupted_sample(writer, state, time_ns, context);
  sample_timer.least_period_ns = walked_frames() * period_for_each_frame_ns;
}

/// Ticks are a fair measure of where the time goes, even though the signal of one in a system call comes
/// late. But a thread that often sleeps or yields can miss its share of them, so their sum is held to within
/// a tick of the exact time. The first counts in full, which makes up for the time after the last.
std::uint64_t weigh_ticks(std::uint64_t ticks_ns) {
  const std::uint64_t due_ns = sample_timer.unweighed_ns;
  const std::uint64_t least_ns = due_ns - std::min(due_ns, tick_ns);
  const std::uint64_t weight_ns = std::exchange(sample_timer.has_ticked, true)
                                      ? std::clamp(ticks_ns, least_ns, due_ns)
                                      : std::max({ticks_ns, least_ns, tick_ns});
  sample_timer.unweighed_ns -= std::min(due_ns, weight_ns);
  return weight_ns;
}

void on_tick(const ucontext_t& context) {
  const CpuUsage now = cpu_usage();
  const CpuUsage last = std::exchange(sample_timer.at_last_tick, now);
  const std::uint64_t user_ns = now.user_ticks_ns - last.user_ticks_ns;
  const std::uint64_t ticks_ns = std::max(now.ticks_ns - last.ticks_ns, user_ns);
  const std::uint64_t kernel_ns = ticks_ns - user_ns, exact_ns = now.exact_ns - last.exact_ns;
  const bool sees_kernel = control->timers == TimerClock::all_time;
  // Several ticks for one signal are a long stay in the kernel, or else the signal was blocked. Then nothing
  // tells where the time went.
  if (ticks_ns == 0 || (sees_kernel && has_set_signal_mask(context) ? ticks_ns : user_ns) > tick_ns * 3 / 2) {
    sample_timer.unweighed_ns += ticks_ns == 0 ? exact_ns : 0;
    return;
  }
  sample_timer.unweighed_ns += exact_ns - (sees_kernel ? 0 : std::min(exact_ns, kernel_ns));

  SampledState state = SampledState::user;
  if (sees_kernel && kernel_ns > 0 && is_at_system_call(context)) {
    state = SampledState::system_call;
  } else if (sees_kernel && kernel_ns > user_ns && now.page_faults != last.page_faults) {
    state = SampledState::page_fault;
  } else if (sees_kernel && kernel_ns > user_ns && kernel_clock_ns(all_ticks_clock) == now.ticks_ns) {
    // On a CPU with nohz_full that clock runs all the time, and does not tell the mode of one tick.
    state = SampledState::other_kernel;
  }
  const std::uint64_t weight_ns = weigh_ticks(sees_kernel ? ticks_ns : user_ns);
  const bool has_fast_clock = sample_timer.fast_clock.is_running();
  if (state != SampledState::user || !has_fast_clock) take_sample(state, weight_ns, tick_ns, context);
  if (!has_fast_clock || needs_fast_clock()) return;
  sample_timer.fast_clock.stop();
  // On average, half a tick will follow the last one.
  if (state == SampledState::user) take_sample(state, tick_ns / 2, tick_ns, context);
}

bool on_timer_signal(const siginfo_t& info, const ucontext_t& context) {
  FastClock& fast_clock = sample_timer.fast_clock;
  const bool is_tick = info.si_code == SI_TIMER && info.si_value.sival_int == timer_mark;
  if (!is_tick && !fast_clock.has_sent(info)) return false;
  if (sample_timer.id < 0) return true;
  if (sampling_period_ns() == 0) {
    suspend_sampling_thread();
  } else if (is_tick) {
    on_tick(context);
  } else if (fast_clock.is_running()) {
    fast_clock.note_signal();
    if (!has_set_signal_mask(context))
      take_sample(SampledState::user, fast_clock.period_ns(), fast_clock.period_ns(), context);
  }
  return true;
}

}  // namespace

void prepare_sampling() {
  timespec tick{};
  if (control->timers != TimerClock::none && ::clock_getres(CLOCK_MONOTONIC_COARSE, &tick) == 0 &&
      install_timer_handler(on_timer_signal))
    tick_ns = static_cast<std::uint64_t>(tick.tv_nsec);
}

void start_sampling_thread() {
  if (tick_ns == 0) return;
  sigevent event{};
  event.sigev_value.sival_int = timer_mark;
  event.sigev_signo = timer_signal;
  event.sigev_notify = SIGEV_THREAD_ID;
  event._sigev_un._tid = static_cast<pid_t>(this_thread.tid);
  const clockid_t clock = control->timers == TimerClock::all_time ? all_ticks_clock : user_ticks_clock;
  if (!install_signal_stack() || system_call(SYS_timer_create, clock, &event, &sample_timer.id) != 0) {
    ++control->unseen_threads;
    return;
  }
  resume_sampling_thread();
  claim_timer_signal();
}

void stop_sampling_thread() {
  if (sample_timer.id >= 0) system_call(SYS_timer_delete, std::exchange(sample_timer.id, -1));
  sample_timer.fast_clock.stop();
  release_signal_stack();
}

void forget_timers() { sample_timer = {}; }

void suspend_sampling_thread() {
  if (sample_timer.id >= 0) set_timer(0);
  sample_timer.fast_clock.stop();
}

void resume_sampling_thread() {
  if (sample_timer.id < 0) return;
  sample_timer.at_last_tick = cpu_usage();
  if (needs_fast_clock()) sample_timer.fast_clock.start(sampling_period_ns());
  set_timer(1);
}

}  // namespace headroom::probe
