#include "jobs/record/blocked_threads.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <utility>

#include "analysis/base/text.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

/// From /proc/PID/syscall: "running"; or the number of the system call, its arguments, the stack pointer and
/// the next instruction. Outside a system call, the number is -1.
struct Blockage {
  long system_call = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t pc = 0;

  static std::optional<Blockage> of(const std::string& text) {
    const Texts words = split(text, ' ');
    if (words.size() < 3) return std::nullopt;
    const auto address = [&](std::size_t from_end) {
      return std::strtoull(words[words.size() - from_end].c_str(), nullptr, 16);
    };
    const Blockage found{std::strtol(text.c_str(), nullptr, 10), address(2), address(1)};
    return found.pc != 0 ? std::optional(found) : std::nullopt;  // else it is exiting
  }
  bool operator==(const Blockage&) const = default;
};

SampledState state_in_system_call(long number) {
  const auto is_among = [&](std::initializer_list<long> numbers) {
    return std::ranges::count(numbers, number) > 0;
  };
  constexpr long io_uring_enter = 426, clone3 = 435;  // which old headers lack
  if (is_among({SYS_futex, SYS_flock, SYS_fcntl, SYS_semop, SYS_semtimedop}))
    return SampledState::blocked_on_lock;
  if (is_among({SYS_nanosleep, SYS_clock_nanosleep, SYS_wait4, SYS_waitid, SYS_clone, clone3,
                SYS_rt_sigtimedwait, SYS_rt_sigsuspend}))
    return SampledState::sleeping;
  if (is_among({SYS_read,      SYS_write,    SYS_pread64,     SYS_pwrite64,   SYS_readv,
                SYS_writev,    SYS_openat,   SYS_close,       SYS_fsync,      SYS_fdatasync,
                SYS_sync,      SYS_fstat,    SYS_newfstatat,  SYS_getdents64, SYS_readlinkat,
                SYS_renameat,  SYS_unlinkat, SYS_mkdirat,     SYS_truncate,   SYS_fadvise64,
                SYS_ppoll,     SYS_pselect6, SYS_epoll_pwait, SYS_recvfrom,   SYS_recvmsg,
                SYS_recvmmsg,  SYS_sendto,   SYS_sendmsg,     SYS_io_submit,  SYS_io_getevents,
                io_uring_enter}))
    return SampledState::blocked_in_io;
#if defined(__x86_64__)
  if (is_among({SYS_open, SYS_stat, SYS_lstat, SYS_unlink, SYS_rmdir, SYS_poll, SYS_select, SYS_epoll_wait}))
    return SampledState::blocked_in_io;
  if (is_among({SYS_pause, SYS_vfork})) return SampledState::sleeping;
#endif
  return SampledState::other_blocked;
}

constexpr std::uint64_t follow_up_interval_ns = 4'000'000;

}  // namespace

std::string BlockedThreads::Thread::proc_text(const char* name) const {
  return text_of(fmt::format("/proc/{}/task/{}/{}", pid, tid, name));
}

/// Exact while it is blocked. Else it is too high, as the kernel has yet to count its present turn or wait.
std::int64_t BlockedThreads::Thread::unexplained_now_ns() const {
  const auto time_ns = static_cast<std::int64_t>(probe::now_ns());
  const probe::SchedulerCounts counts(proc_text("schedstat"));
  return counts.on_cpu_ns == 0 ? 0 : time_ns - counts.on_cpu_ns - counts.preempted_ns - account->accounted_ns;
}

BlockedThreads::Thread* BlockedThreads::thread_of(probe::Channel& channel) {
  const std::uint32_t image = channel.image;
  const std::uint32_t tid = channel.blocked.tid;
  Thread& thread = threads_[&channel];
  if (thread.image != image || thread.tid != tid)
    thread = {&channel.blocked, image, channel.pid, tid, surveyed_ns_};
  // One that waits for us is not blocked by the program.
  return image != 0 && tid != 0 && channel.scan_requests == channel.served_scans.value ? &thread : nullptr;
}

void BlockedThreads::note_open_wait(Thread& thread) {
  const std::uint64_t begin_ns = thread.account->wait_begin_ns;
  if (begin_ns == 0 || begin_ns == thread.open_wait.begin_ns || !Blockage::of(thread.proc_text("syscall")))
    return;
  const probe::WaitPlace place = thread.account->place;
  const auto open_ns = static_cast<std::int64_t>(probe::quick_ns(memory_.control()) - begin_ns);
  const std::uint64_t time_ns = probe::now_ns();
  const std::int64_t blocked_ns = std::min(open_ns, thread.unexplained_now_ns());
  if (blocked_ns < 0 || !is_blocked(place.state) || place.state > SampledState::other_blocked) return;
  std::string chain = unwinder_.chain_of_call(thread.image, thread.tid, place);
  if (thread.account->wait_begin_ns == begin_ns)
    thread.open_wait = {begin_ns, time_ns - static_cast<std::uint64_t>(blocked_ns), place.state,
                        std::move(chain)};
}

/// Nothing for a thread that was stopped. A page fault also waits for the kernel's locks, so it is I/O only
/// if the thread has had to read pages.
std::optional<SampledState> BlockedThreads::state_of(Thread& thread, long system_call) const {
  constexpr std::size_t major_faults_field = 9;
  const std::string status = thread.proc_text("stat");
  const Texts fields = split(trimmed(status.substr(status.rfind(')') + 1)), ' ');
  if (fields.size() <= major_faults_field || fields[0] == "T" || fields[0] == "t") return std::nullopt;
  if (system_call >= 0) return state_in_system_call(system_call);
  const std::uint64_t faults = std::strtoull(fields[major_faults_field].c_str(), nullptr, 10);
  return std::exchange(thread.major_faults, faults) != faults ? SampledState::blocked_in_io
                                                              : SampledState::other_blocked;
}

// A scan stands for the time since the last. It may take up to twice that, so that chance leaves none
// unexplained.
void BlockedThreads::sample_if_blocked(Thread& thread) {
  const std::uint64_t time_ns = probe::now_ns();
  const std::uint64_t interval_ns = time_ns - std::exchange(thread.looked_ns, time_ns);
  if (thread.account->wait_begin_ns != 0) return;
  const std::optional<Blockage> blockage = Blockage::of(thread.proc_text("syscall"));
  if (!blockage || thread.account->wait_begin_ns != 0) return;
  unwinder_.copy_stack(thread.tid, blockage->stack_pointer);
  // After a short wait it may be running, but is often back at once.
  bool has_stayed = false;
  for (int attempt = 0; attempt < 8 && !has_stayed; ++attempt)
    has_stayed = Blockage::of(thread.proc_text("syscall")) == blockage;
  const std::int64_t blocked_ns =
      std::min(thread.unexplained_now_ns(),
               static_cast<std::int64_t>(interval_ns + std::min(interval_ns, 4 * follow_up_interval_ns)));
  const std::optional<SampledState> state = state_of(thread, blockage->system_call);
  if (blocked_ns <= 0 || !state || thread.account->tid != thread.tid) return;
  const std::string chain = has_stayed ? unwinder_.chain_at(thread.image, thread.tid, blockage->pc)
                                       : OutsideUnwinder::truncated_at(blockage->pc);
  thread.account->accounted_ns += blocked_ns;
  thread.unexplained_ns -= blocked_ns;
  code_.note_sample(thread.image, chain);
  samples_.add_sample({thread.pid, thread.tid, time_ns}, *state, static_cast<std::uint64_t>(blocked_ns),
                      chain);
}

void BlockedThreads::survey() {
  constexpr std::int64_t least_ns = 2'000'000;
  const std::uint64_t time_ns = probe::now_ns();
  const std::uint64_t interval_ns = time_ns - surveyed_ns_;
  for (probe::Channel& channel : memory_.used_channels()) {
    Thread* thread = thread_of(channel);
    if (!thread) continue;
    const std::uint64_t begin_ns = thread->account->wait_begin_ns;
    note_open_wait(*thread);
    if (begin_ns != 0 && begin_ns == thread->open_wait.begin_ns) {
      thread->looked_ns = time_ns;
      continue;
    }
    const std::int64_t unexplained_ns = thread->unexplained_now_ns();
    const std::int64_t growth_ns = unexplained_ns - std::exchange(thread->unexplained_ns, unexplained_ns);
    if (growth_ns > least_ns + static_cast<std::int64_t>(interval_ns / 50)) {
      thread->followed_until_ns = time_ns + 2 * interval_ns;
      follow_up_ns_ = std::min(follow_up_ns_, time_ns + follow_up_interval_ns);
    }
    sample_if_blocked(*thread);
  }
  surveyed_ns_ = time_ns;
}

std::uint64_t BlockedThreads::follow_up() {
  const std::uint64_t time_ns = probe::now_ns();
  if (time_ns < follow_up_ns_) return follow_up_ns_;
  const std::uint64_t cpu_before_ns = probe::clock_ns(CLOCK_THREAD_CPUTIME_ID);
  bool follows_any = false;
  for (probe::Channel& channel : memory_.used_channels()) {
    Thread* thread = thread_of(channel);
    if (!thread || thread->followed_until_ns < time_ns) continue;
    follows_any = true;
    sample_if_blocked(*thread);
  }
  // It takes at most a hundredth of a CPU, and keeps step with no period of the program's.
  const std::uint64_t cost_ns = probe::clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns;
  const std::uint64_t rest_ns = std::max(follow_up_interval_ns, 100 * cost_ns);
  return follow_up_ns_ = follows_any ? time_ns + rest_ns + time_ns * 7919 % (rest_ns / 2) : UINT64_MAX;
}

void BlockedThreads::note_open_waits(std::uint32_t image) {
  for (probe::Channel& channel : memory_.used_channels()) {
    if (Thread* thread = channel.image == image ? thread_of(channel) : nullptr) note_open_wait(*thread);
  }
}

void BlockedThreads::end_image(std::uint32_t image, std::uint64_t time_ns) {
  for (auto& [channel, thread] : threads_) {
    if (thread.image != image) continue;
    const OpenWait wait = std::exchange(thread.open_wait, {});
    if (wait.begin_ns == 0 || wait.begin_ns != thread.account->wait_begin_ns ||
        time_ns <= wait.blocked_since_ns)
      continue;
    // If the thread is yet woken, it finds the time explained.
    thread.account->accounted_ns += static_cast<std::int64_t>(time_ns - wait.blocked_since_ns);
    code_.note_sample(thread.image, wait.chain);
    samples_.add_sample({thread.pid, thread.tid, time_ns}, wait.state, time_ns - wait.blocked_since_ns,
                        wait.chain);
  }
}

}  // namespace headroom::jobs
