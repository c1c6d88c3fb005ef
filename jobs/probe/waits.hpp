#pragma once

#include "jobs/probe/interpose.hpp"
#include "jobs/probe/thread.hpp"

// Samples the time for which a thread is blocked inside a wrapped call. Time on a CPU is the timer's.
//
// To know how long a call was off the CPU takes a reading of the CPU clock, which is a system call, before it
// and one after it. So the first reading may be a little old, which is exact enough for a long call; and a
// short call is measured only now and then, standing for those that were not. A thread that has not
// slept for a while, such as one that spins at barriers, is measured more rarely still.

namespace headroom::probe {

/// What the thread last read of its own clocks.
struct ClockReading {
  std::int64_t off_cpu_ns = 0;  ///< wall time less CPU time
  std::int64_t sleeps = 0;      ///< voluntary context switches
  std::int64_t seen_ns = 0;     ///< the sum of the time off the CPU in its calls, by their weights
};

struct WaitClock {
  BlockedAccount* account = nullptr;  ///< null if blocked time is not sampled
  std::uint64_t read_ns = 0;
  std::uint64_t random = 0;
  std::uint64_t sleepless_readings = 0;  ///< since the last that showed a sleep
  ClockReading reading;
};
inline constinit thread_local WaitClock wait_clock;

/// Once in each new thread and process, which has its channel.
void begin_waits();
void end_waits();
void read_wait_clock();

/// The place of the call of the function that this is inlined into.
[[gnu::always_inline]] inline WaitPlace place_of_call(SampledState state, const void* callee) {
  return {callee, HEADROOM_RETURN_ADDRESS, reinterpret_cast<std::uint64_t>(__builtin_dwarf_cfa()),
          *static_cast<const std::uint64_t*>(__builtin_frame_address(0)), state};
}

/// Times one call of a thread that has a channel. It may enclose others, and need never end: a thread can be
/// cancelled in a wait, or jump out of it from a signal handler.
class Wait {
 public:
  constexpr Wait() = default;
  [[gnu::always_inline]] explicit Wait(const WaitPlace& place)
      : begin_ns_(quick_ns(*control)), state_(place.state) {
    BlockedAccount* account = wait_clock.account;
    if (!account) return;
    wait_clock.random = wait_clock.random * 6364136223846793005 + 1442695040888963407;
    const std::uint32_t rarity = wait_clock.sleepless_readings < 64 ? 1 : 8;
    weight_ = begin_ns_ - wait_clock.read_ns >= rarity * long_ns             ? 1
              : (wait_clock.random >> 32 & (rarity * short_weight - 1)) == 0 ? rarity * short_weight
                                                                             : 0;
    if (weight_ != 0) read_wait_clock();
    before_ = wait_clock.reading;
    account->place = place;
    account->wait_begin_ns.store(begin_ns_, std::memory_order_release);
  }

  /// Returns the call's duration. The sample's address is `callee`, or if that is null, in the caller.
  [[gnu::always_inline]] std::uint64_t end(const void* callee) const {
    const std::uint64_t duration_ns = std::max(quick_ns(*control), begin_ns_) - begin_ns_;
    if (BlockedAccount* account = wait_clock.account) {
      if (duration_ns >= (weight_ != 0 ? shortest_sleep_ns : long_ns)) measure(duration_ns, callee);
      account->wait_begin_ns.store(0, std::memory_order_relaxed);
    }
    return duration_ns;
  }

 private:
  static constexpr std::uint64_t shortest_sleep_ns = 2'000;
  static constexpr std::uint64_t long_ns = 200'000;
  static constexpr std::uint32_t short_weight = 16;  ///< a power of two

  void measure(std::uint64_t duration_ns, const void* callee) const;

  std::uint64_t begin_ns_ = 0;
  ClockReading before_;
  std::uint32_t weight_ = 0;  ///< if the call turns out short
  SampledState state_{};
};

/// Calls a function that may block.
template <class Result>
[[gnu::always_inline]] inline Result call_waiting(SampledState state, NextFunction& next,
                                                  std::uint64_t& duration_ns, auto... arguments) {
  const Wait wait(place_of_call(state, next.address()));
  const auto result = next.call<Result>(arguments...);
  duration_ns = wait.end(next.address());
  return result;
}

/// libgomp waits by system calls of its own, and also between the calls that it makes to us. So a thread has
/// one wait for its team, which may begin in one function and end in another.
struct TeamWait {
  Wait wait;
  WaitPlace place;
  bool is_open = false;

  [[gnu::always_inline]] void begin(const void* callee) {
    if (wait_clock.account) resume(place_of_call(SampledState::blocked_on_lock, callee));
  }
  void resume(const WaitPlace& at) {
    wait = Wait(place = at);
    is_open = true;
  }
  /// False if none was open.
  bool end(const void* callee) {
    if (!is_open) return false;
    is_open = false;
    wait.end(callee);
    return true;
  }
};
inline constinit thread_local TeamWait team_wait;

}  // namespace headroom::probe
