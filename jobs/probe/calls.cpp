// Wrappers of the functions of libc that wait, or that create something to wait on.

#include "jobs/probe/calls.hpp"

#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/wait.h>

#include <utility>

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/teams.hpp"
#include "jobs/probe/thread.hpp"
#include "jobs/probe/timers.hpp"
#include "jobs/probe/unwinder.hpp"
#include "jobs/probe/waits.hpp"

namespace headroom::probe {
namespace {

/// The last of the watched calls is not libc's. fsync is wrapped with the calls on files.
constinit auto next_calls = []<std::size_t... Call>(std::index_sequence<Call...>) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the names are literals
  return std::array{NextFunction(watched_calls[Call].data())...};
}(std::make_index_sequence<watched("omp_init_lock")>());

[[gnu::noinline]] bool send_stack(const Writer& writer, const CallBody& calls) {
  return writer.send(MessageKind::call, bytes_of(calls), bytes_of_chain(own_chain(writer, nullptr)));
}

template <class Result>
[[gnu::always_inline]] inline Result time_call(std::uint16_t call, SampledState state, auto... arguments) {
  const bool counts = is_collecting();
  std::uint64_t duration_ns = 0;
  const auto result = call_waiting<Result>(state, next_calls[call], duration_ns, arguments...);
  if (counts) note_call(call, HEADROOM_RETURN_ADDRESS, duration_ns);
  return result;
}

template <class Result = int>
[[gnu::always_inline]] inline Result wait_in(std::uint16_t call, bool may_block, auto... arguments) {
  if (!this_thread.channel) return next_calls[call].call<Result>(arguments...);
  const SamplingHold hold;
  if (!may_block) return next_calls[call].call<Result>(arguments...);
  const SampledState state = call < watched("sleep") ? SampledState::blocked_on_lock
                             : call < watched("poll") || call == watched("waitpid")
                                 ? SampledState::sleeping
                                 : SampledState::blocked_in_io;
  return time_call<Result>(call, state, arguments...);
}

/// With no descriptors, these calls are a way to sleep.
[[gnu::always_inline]] inline int poll_in(std::uint16_t call, bool may_block, bool has_files,
                                          auto... arguments) {
  if (!this_thread.channel || !may_block || has_files) return wait_in(call, may_block, arguments...);
  const SamplingHold hold;
  return time_call<int>(call, SampledState::sleeping, arguments...);
}

/// Taking a free lock is no wait, and must stay cheap.
[[gnu::always_inline]] inline int lock_in(std::uint16_t call, auto try_lock, auto* lock) {
  if (!this_thread.channel) return next_calls[call].call(lock);
  const int error = try_lock(lock);
  if (error != EBUSY) return error;
  begin_lock_wait();
  const int result = time_call<int>(call, SampledState::blocked_on_lock, lock);
  end_lock_wait();
  return result;
}

[[gnu::always_inline]] inline int create_in(std::uint16_t call, auto... arguments) {
  note_call(call, HEADROOM_RETURN_ADDRESS, 0);
  return next_calls[call].call(arguments...);
}

}  // namespace

void look_up_watched_calls() {
  for (NextFunction& function : next_calls) function.address();
}

void tally_call(const Writer& writer, const TallyKey& key, std::uint64_t duration_ns, std::uint64_t bytes,
                std::uint64_t long_ns) {
  constexpr std::uint64_t stacks_for_each_doubling = 16;
  Tally& tally = writer.tally(key);
  if (duration_ns >= long_ns && send_stack(writer, {tally.key, Durations::of_one(duration_ns), bytes}))
    return;
  tally.durations += Durations::of_one(duration_ns);
  tally.bytes += bytes;
  const bool is_due =
      tally.durations.count * stacks_for_each_doubling > tally.reported || tally.durations.sum_ns >= long_ns;
  if (!is_due || !send_stack(writer, {tally.key, tally.durations, tally.bytes})) return;
  tally.reported += std::exchange(tally.durations, {}).count;
  tally.bytes = 0;
}

[[gnu::noinline]] void note_call(std::uint16_t call, std::uint64_t return_address, std::uint64_t waited_ns) {
  constexpr std::uint64_t long_wait_ns = 5'000'000;
  if (!is_collecting()) return;
  const Writer writer;
  if (!writer) return;
  tally_call(writer,
             {.kind = TallyKind::call,
              .detail = call,
              .subject = reinterpret_cast<std::uint64_t>(__builtin_frame_address(0)),
              .place = return_address},
             waited_ns, 0, long_wait_ns);
}

// NOLINTBEGIN(bugprone-exception-escape): libc declares some of these noexcept
HEADROOM_EXPORT int pthread_mutex_lock(pthread_mutex_t* mutex) noexcept {
  return lock_in(watched("pthread_mutex_lock"), ::pthread_mutex_trylock, mutex);
}
HEADROOM_EXPORT int pthread_rwlock_rdlock(pthread_rwlock_t* lock) noexcept {
  return lock_in(watched("pthread_rwlock_rdlock"), ::pthread_rwlock_tryrdlock, lock);
}
HEADROOM_EXPORT int pthread_rwlock_wrlock(pthread_rwlock_t* lock) noexcept {
  return lock_in(watched("pthread_rwlock_wrlock"), ::pthread_rwlock_trywrlock, lock);
}
HEADROOM_EXPORT int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_in(watched("pthread_cond_wait"), true, condition, mutex);
}
HEADROOM_EXPORT int pthread_cond_timedwait(pthread_cond_t* condition, pthread_mutex_t* mutex,
                                           const timespec* until) {
  return wait_in(watched("pthread_cond_timedwait"), true, condition, mutex, until);
}
#if __GLIBC_PREREQ(2, 30)
HEADROOM_EXPORT int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t clock,
                                           const timespec* until) {
  return wait_in(watched("pthread_cond_clockwait"), true, condition, mutex, clock, until);
}
#endif
HEADROOM_EXPORT int pthread_barrier_wait(pthread_barrier_t* barrier) noexcept {
  return wait_in(watched("pthread_barrier_wait"), true, barrier);
}
HEADROOM_EXPORT int pthread_join(pthread_t thread, void** result) {
  return wait_in(watched("pthread_join"), true, thread, result);
}
HEADROOM_EXPORT int sem_wait(sem_t* semaphore) { return wait_in(watched("sem_wait"), true, semaphore); }
HEADROOM_EXPORT int sem_timedwait(sem_t* semaphore, const timespec* until) {
  return wait_in(watched("sem_timedwait"), true, semaphore, until);
}
HEADROOM_FOR_LIBC_ONLY(sleep, HEADROOM_FIRST_GLIBC)
HEADROOM_EXPORT unsigned headroom_sleep(unsigned seconds) {
  return wait_in<unsigned>(watched("sleep"), true, seconds);
}
HEADROOM_EXPORT int usleep(useconds_t microseconds) { return wait_in(watched("usleep"), true, microseconds); }
HEADROOM_EXPORT int nanosleep(const timespec* time, timespec* left) {
  return wait_in(watched("nanosleep"), true, time, left);
}
HEADROOM_EXPORT int clock_nanosleep(clockid_t clock, int flags, const timespec* time, timespec* left) {
  return wait_in(watched("clock_nanosleep"), true, clock, flags, time, left);
}
HEADROOM_FOR_LIBC_ONLY(poll, HEADROOM_FIRST_GLIBC)
HEADROOM_EXPORT int headroom_poll(pollfd* files, nfds_t count, int timeout_ms) {
  return poll_in(watched("poll"), timeout_ms != 0, count > 0, files, count, timeout_ms);
}
HEADROOM_FOR_LIBC_ONLY(select, HEADROOM_FIRST_GLIBC)
HEADROOM_EXPORT int headroom_select(int count, fd_set* readable, fd_set* writable, fd_set* failed,
                                    timeval* timeout) {
  const bool may_block = !timeout || timeout->tv_sec != 0 || timeout->tv_usec != 0;
  return poll_in(watched("select"), may_block, count > 0, count, readable, writable, failed, timeout);
}
HEADROOM_EXPORT int epoll_wait(int file, epoll_event* events, int count, int timeout_ms) {
  return wait_in(watched("epoll_wait"), timeout_ms != 0, file, events, count, timeout_ms);
}
HEADROOM_EXPORT pid_t waitpid(pid_t process, int* status, int options) {
  return wait_in(watched("waitpid"), (options & WNOHANG) == 0, process, status, options);
}

HEADROOM_EXPORT int pthread_mutex_init(pthread_mutex_t* mutex, const pthread_mutexattr_t* options) noexcept {
  return create_in(watched("pthread_mutex_init"), mutex, options);
}
HEADROOM_EXPORT int pthread_rwlock_init(pthread_rwlock_t* lock,
                                        const pthread_rwlockattr_t* options) noexcept {
  return create_in(watched("pthread_rwlock_init"), lock, options);
}
HEADROOM_EXPORT int pthread_spin_init(pthread_spinlock_t* lock, int is_shared) noexcept {
  return create_in(watched("pthread_spin_init"), lock, is_shared);
}
HEADROOM_EXPORT int pthread_cond_init(pthread_cond_t* condition, const pthread_condattr_t* options) noexcept {
  return create_in(watched("pthread_cond_init"), condition, options);
}
HEADROOM_EXPORT int pthread_barrier_init(pthread_barrier_t* barrier, const pthread_barrierattr_t* options,
                                         unsigned count) noexcept {
  return create_in(watched("pthread_barrier_init"), barrier, options, count);
}
HEADROOM_EXPORT int sem_init(sem_t* semaphore, int is_shared, unsigned value) noexcept {
  return create_in(watched("sem_init"), semaphore, is_shared, value);
}
// NOLINTEND(bugprone-exception-escape)

}  // namespace headroom::probe
