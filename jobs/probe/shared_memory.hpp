#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <ctime>
#include <span>
#include <string_view>

#include "analysis/model/durations.hpp"
#include "analysis/model/sampled_state.hpp"
#include "jobs/probe/accounts.hpp"
#include "jobs/probe/mpi_records.hpp"
#include "jobs/probe/system_call.hpp"

// The memory that `record` shares with the probe in each of the program's processes: a Control, and after it
// one Channel for each thread. The probe only adds to sums and queues messages there; `record` does all the
// rest, so the program opens no file of ours, and loses nothing when it crashes.

namespace headroom::probe {

/// Holds the path by which to open the memory.
inline constexpr const char* memory_variable = "HEADROOM_PROBE";
inline constexpr std::string_view memory_name = "headroom-probe";

inline std::uint64_t clock_ns(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return static_cast<std::uint64_t>(time.tv_sec * 1'000'000'000 + time.tv_nsec);
}

/// On the clock of the samples.
inline std::uint64_t now_ns() { return clock_ns(CLOCK_MONOTONIC); }

/// x86's time-stamp counter; 0 elsewhere. Unlike now_ns(), it does not wait for the loads before it.
inline std::uint64_t ticks() {
#if defined(__x86_64__)
  return __builtin_ia32_rdtsc();
#else
  return 0;
#endif
}

/// A tick's length is in nanoseconds, with so many bits after the point.
inline constexpr int tick_length_bits = 32;

inline std::uint64_t ns_of_ticks(std::uint64_t count, std::uint64_t tick_length) {
  return static_cast<std::uint64_t>(static_cast<__uint128_t>(count) * tick_length >> tick_length_bits);
}

/// A number on whose change another process can sleep.
struct Futex {
  std::atomic<std::uint32_t> value;

  void wake(std::uint32_t new_value) {
    value = new_value;
    system_call(SYS_futex, &value, FUTEX_WAKE, 1);
  }
  void wake() {
    ++value;
    system_call(SYS_futex, &value, FUTEX_WAKE, 1);
  }
  /// May return early.
  void wait_while(std::uint32_t old_value, long timeout_ns) {
    const timespec timeout{timeout_ns / 1'000'000'000, timeout_ns % 1'000'000'000};
    system_call(SYS_futex, &value, FUTEX_WAIT, old_value, &timeout);
  }
};

/// The functions whose callers are recorded: those that wait, then those that create.
inline constexpr auto watched_calls = std::to_array<std::string_view>({"pthread_mutex_lock",
                                                                       "pthread_rwlock_rdlock",
                                                                       "pthread_rwlock_wrlock",
                                                                       "pthread_cond_wait",
                                                                       "pthread_cond_timedwait",
                                                                       "pthread_cond_clockwait",
                                                                       "pthread_barrier_wait",
                                                                       "pthread_join",
                                                                       "sem_wait",
                                                                       "sem_timedwait",
                                                                       "sleep",
                                                                       "usleep",
                                                                       "nanosleep",
                                                                       "clock_nanosleep",
                                                                       "poll",
                                                                       "select",
                                                                       "epoll_wait",
                                                                       "waitpid",
                                                                       "fsync",
                                                                       "pthread_create",
                                                                       "pthread_mutex_init",
                                                                       "pthread_rwlock_init",
                                                                       "pthread_spin_init",
                                                                       "pthread_cond_init",
                                                                       "pthread_barrier_init",
                                                                       "sem_init",
                                                                       "omp_init_lock"});

consteval std::uint16_t watched(std::string_view name) {
  std::uint16_t index = 0;
  while (watched_calls[index] != name) ++index;
  return index;
}

//                      subject          place            detail     durations of
enum class TallyKind : std::uint16_t {
  none,
  instances,  //        region           duration bin     team size  the region, fork to join
  work,       //        region           -                team size  a thread's stretches of work
  barrier,    //        region           return address   team size  a thread's waits
  usage,      //        region           working threads  -          that state; an estimate
  imbalance,  //        region           -                -          longest less mean work; an estimate
  lock,       //        region           -                -          what waits for locks add; an estimate
  call,       //        stack pointer    return address   which      calls that no stack was sent for yet
  task,       //        domain's name    task's name      -          the task
  frame,      //        domain's name    duration bin     -          the frame
};

struct TallyKey {
  TallyKind kind = TallyKind::none;
  std::uint16_t detail = 0;
  std::uint32_t image = 0;  ///< numbers the address spaces: each fork and each exec makes a new one
  std::uint64_t subject = 0;
  std::uint64_t place = 0;

  auto operator<=>(const TallyKey&) const = default;
};

struct Tally {
  TallyKey key;
  Durations durations;
  std::uint64_t bytes = 0;     ///< that the calls in `durations` read or wrote
  std::uint64_t reported = 0;  ///< how many were sent, and are no longer in `durations`
};

/// One more duration for a tally.
struct Addend {
  TallyKey key;
  std::uint64_t duration_ns = 0;
};

#if defined(__x86_64__)
inline constexpr std::uint64_t register_mask = 0xff01ff;  // in perf's numbering: ax to ip, r8 to r15
inline constexpr std::size_t register_count = 17, stack_register = 7, pc_register = 8;
#elif defined(__aarch64__)
inline constexpr std::uint64_t register_mask = 0x1ffffffff;  // x0 to x30, sp, pc
inline constexpr std::size_t register_count = 33, stack_register = 31, pc_register = 32;
#endif
using Registers = std::array<std::uint64_t, register_count>;

enum class MessageKind : std::uint16_t {
  exec,          ///< ProcessStart
  fork,          ///< ProcessStart
  exit,          ///< nothing
  thread_start,  ///< nothing
  thread_end,    ///< how often it blocked, as a long; then the text of its schedstat file
  mapping,       ///< MappingBody, then the path
  sample,        ///< SampleBody, its spills, then the chain
  call,          ///< CallBody, then the chain of return addresses
  eviction,      ///< a Tally
  file_path,     ///< FileTally::name, then the path
  file_tally,    ///< a FileTally
  name,          ///< its address, then its text
  interval,      ///< IntervalBody
  pause,         ///< nothing
  resume,        ///< nothing
};

struct MessageHeader {
  std::uint16_t body_bytes = 0;
  MessageKind kind{};
  std::uint32_t image = 0;
  std::uint32_t pid = 0;
  std::uint32_t tid = 0;
  std::uint64_t time_ns = 0;
};

struct ProcessStart {
  std::uint32_t parent_pid = 0;
  std::uint32_t parent_image = 0;  ///< of a fork
  std::uint64_t fork_ns = 0;
  std::array<char, 16> name{};
};

struct MappingBody {
  std::uint64_t begin = 0;
  std::uint64_t end = 0;
  std::uint64_t file_offset = 0;
  std::uint64_t since_ns = 0;     ///< no sample before this lies in it
  std::uint64_t frame_index = 0;  ///< the address of its .eh_frame_hdr, or 0
  std::uint32_t build_id_bytes = 0;
  std::array<char, 20> build_id{};
};

struct SampleBody {
  std::uint64_t period_ns = 0;
  SampledState state{};
  Registers registers{};
  std::uint64_t spill_bytes = 0;
};

struct CallBody {
  TallyKey key;
  Durations durations;  ///< of the calls that this stack stands for
  std::uint64_t bytes = 0;
};

struct IntervalBody {
  TallyKey key;  ///< of a task or frame
  std::uint64_t begin_ns = 0;
  std::uint64_t end_ns = 0;
};

/// Of a thread's CPU time: with less, it matters how its start lies between two ticks.
inline constexpr std::uint64_t short_life_ns = 50'000'000;

/// What the threads' timers run on.
enum class TimerClock : std::uint8_t { none, user_time, all_time };

/// A thread's MPI calls. None may be lost, so the thread waits while this is full.
struct MpiQueue {
  /// Records since the start; they wrap around.
  alignas(64) std::atomic<std::uint64_t> written;
  alignas(64) std::atomic<std::uint64_t> read;
  std::atomic<bool> is_awaited;
  Futex room;
  alignas(64) std::array<MpiRecord, 8192> records;
};

/// Written by one thread at a time. A later thread, of any process, takes it over as it is.
struct alignas(4096) Channel {
  std::atomic<std::uint32_t> image;  ///< 0 while it is free
  std::atomic<std::uint32_t> pid;
  std::atomic<std::uint32_t> scan_requests;
  Futex served_scans;
  /// Bytes since the start; they wrap around in `queue`.
  std::atomic<std::uint64_t> written;
  std::atomic<std::uint64_t> read;

  alignas(64) BlockedAccount blocked;

  /// The probe's own: larger than thread-local storage should be, which comes out of each thread's stack.
  alignas(64) std::array<std::byte, 88 << 10> scratch;
  alignas(4096) std::array<std::byte, 28 << 10> unwinding;
  /// Not in `tallies` yet. Between two regions, those have left the caches, so they are updated in batches.
  alignas(64) std::uint64_t addend_count;
  std::array<Addend, 256> addends;
  /// A hash table of numbers in `tallies`, from 1. Those are filled in order, so that the busy ones share few
  /// pages. A tally that must make room is sent.
  alignas(64) std::array<std::uint16_t, 2048> tally_numbers;
  std::uint16_t tally_count;
  alignas(64) std::array<Tally, 2048> tallies;
  FileTallies files;
  std::array<char, 256 << 10> queue;
  MpiQueue mpi;
};

struct alignas(4096) Control {
  std::uint64_t channel_bytes = sizeof(Channel);  ///< so that a probe of another build stays out
  std::uint32_t channel_count = 0;
  std::uint32_t cpus = 1;         ///< that the rank may use
  std::uint64_t tick_length = 0;  ///< 0 if ticks() cannot be trusted
  TimerClock timers = TimerClock::none;
  std::atomic<bool> do_ticks_miss_short_threads;
  std::atomic<std::uint64_t> sample_period_ns;  ///< also of blocked samples; 0 if no samples are wanted
  std::atomic<bool> is_paused;
  std::atomic<bool> is_unattended;                  ///< `record` no longer answers
  std::atomic<std::uint64_t> shortest_interval_ns;  ///< `record` has enough longer ones

  alignas(64) Futex wakeup;
  std::atomic<std::uint32_t> images;
  std::atomic<std::uint32_t> used_channels;  ///< none past these was ever taken
  std::atomic<std::uint64_t> unseen_threads;
  std::atomic<std::uint64_t> lost_samples;
  std::atomic<std::uint64_t> lost_sums;
  std::atomic<bool> has_unseen_streams;  ///< a process could not wrap stdio

  Futex mpi_wakeup;
  std::atomic<bool> has_unknown_mpi;
  std::atomic<bool> has_lost_mpi_calls;

  std::span<Channel> channels(std::size_t count) { return {reinterpret_cast<Channel*>(this + 1), count}; }
};

/// Ticks, or now_ns() where those cannot be trusted.
inline std::uint64_t mpi_clock(const Control& control) {
  return control.tick_length != 0 ? ticks() : now_ns();
}

/// For durations: it is cheaper than now_ns(), and has another origin.
inline std::uint64_t quick_ns(const Control& control) {
  return control.tick_length != 0 ? ns_of_ticks(ticks(), control.tick_length) : now_ns();
}

}  // namespace headroom::probe
