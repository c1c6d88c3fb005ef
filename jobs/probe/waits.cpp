#include "jobs/probe/waits.hpp"

#include <fcntl.h>
#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "jobs/probe/samples.hpp"

namespace headroom::probe {
namespace {

struct WaitSampling {
  std::int64_t preempted_ns = 0;  ///< as last read
  std::int64_t settled_ns = 0;    ///< ClockReading::seen_ns at that time
  std::array<Thinning, 4> by_state;
};
constinit thread_local WaitSampling wait_sampling;

/// A clock that runs only while the thread is blocked.
std::int64_t blocked_clock_ns() {
  std::array<char, 64> text{};
  const long file = system_call(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  // Reading the CPU clock may end the thread's turn, so it comes first.
  const std::uint64_t cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const auto off_cpu_ns = static_cast<std::int64_t>(now_ns() - cpu_ns);
  if (file >= 0) {
    const long bytes = system_call(SYS_read, file, text.data(), text.size());
    system_call(SYS_close, file);
    if (bytes > 0)
      wait_sampling.preempted_ns = SchedulerCounts({text.data(), text.data() + bytes}).preempted_ns;
  }
  return off_cpu_ns - wait_sampling.preempted_ns;
}

/// A thread that is woken may still wait for a CPU, which only the kernel's count tells apart. Returns the
/// share of the time seen since the last settling that was truly blocked.
double settle(BlockedAccount& account) {
  const std::int64_t seen_ns =
      wait_clock.reading.seen_ns - std::exchange(wait_sampling.settled_ns, wait_clock.reading.seen_ns);
  if (seen_ns <= 0) return 0;
  const std::int64_t excess_ns =
      std::clamp<std::int64_t>(account.accounted_ns - blocked_clock_ns(), 0, seen_ns);
  account.accounted_ns -= excess_ns;
  return 1 - static_cast<double>(excess_ns) / static_cast<double>(seen_ns);
}

}  // namespace

void begin_waits() {
  wait_clock = {.random = now_ns() * 0x9e37'79b9'7f4a'7c15};
  wait_sampling = {};
  team_wait.is_open = false;
  if (!this_thread.channel || sampling_period_ns() == 0) return;
  BlockedAccount& account = this_thread.channel->blocked;
  account.wait_begin_ns = 0;
  account.accounted_ns = blocked_clock_ns();
  account.tid = this_thread.tid;
  wait_clock.account = &account;
}

void end_waits() {
  // NOLINTNEXTLINE(performance-no-int-to-ptr): an address of code
  team_wait.end(reinterpret_cast<const void*>(team_wait.place.return_address));
  if (BlockedAccount* account = std::exchange(wait_clock.account, nullptr)) account->tid = 0;
}

void read_wait_clock() {
  constexpr std::int64_t jitter_ns = 1'000;
  const std::uint64_t cpu_ns = kernel_clock_ns(CLOCK_THREAD_CPUTIME_ID);
  wait_clock.read_ns = quick_ns(*control);
  const auto off_cpu_ns = static_cast<std::int64_t>(wait_clock.read_ns - cpu_ns);
  ++wait_clock.sleepless_readings;
  if (std::abs(off_cpu_ns - std::exchange(wait_clock.reading.off_cpu_ns, off_cpu_ns)) < jitter_ns) return;
  rusage usage{};
  system_call(SYS_getrusage, RUSAGE_THREAD, &usage);
  if (std::exchange(wait_clock.reading.sleeps, usage.ru_nvcsw) != usage.ru_nvcsw)
    wait_clock.sleepless_readings = 0;
}

void Wait::measure(std::uint64_t duration_ns, const void* callee) const {
  read_wait_clock();
  ClockReading& now = wait_clock.reading;
  if (now.sleeps == before_.sleeps) return;  // it was preempted at most
  const std::int64_t inner_ns = now.seen_ns - before_.seen_ns;
  const std::int64_t off_cpu_ns =
      std::min(now.off_cpu_ns - before_.off_cpu_ns, static_cast<std::int64_t>(duration_ns)) - inner_ns;
  if (off_cpu_ns <= 0) return;
  const std::int64_t seen_ns = duration_ns >= long_ns ? off_cpu_ns : off_cpu_ns * weight_;
  now.seen_ns += seen_ns;
  wait_clock.account->accounted_ns += seen_ns;

  const auto state = static_cast<std::size_t>(state_) - static_cast<std::size_t>(SampledState::blocked_in_io);
  auto sampled_ns = static_cast<std::uint64_t>(seen_ns);
  if (const std::uint64_t period_ns = sampling_period_ns(); sampled_ns < period_ns)
    sampled_ns = wait_sampling.by_state[state].weight_ns(sampled_ns, period_ns);
  if (sampled_ns == 0) return;
  const auto blocked_ns =
      static_cast<std::uint64_t>(static_cast<double>(sampled_ns) * settle(*wait_clock.account));
  if (blocked_ns > 0) send_blocked_sample(state_, blocked_ns, callee);
}

}  // namespace headroom::probe
