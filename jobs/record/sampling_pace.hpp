#pragma once

#include <cstdint>
#include <string_view>

#include "jobs/probe/shared_memory.hpp"

namespace headroom::jobs {

/// All CPU time, where the kernel sends a timer's signal only on the way back to user mode. An older kernel
/// sends it from the tick, which cuts system calls short, so there the timers count only user mode.
probe::TimerClock safe_timer_clock();

/// Where threads wait for a CPU, they mostly get it just after a tick, and short ones end before the next.
class LateStarts {
 public:
  /// Takes the schedstat text of a thread that has ended.
  void note(std::string_view schedstat);
  bool are_common() const { return count_ >= 8; }

 private:
  std::uint64_t count_ = 0;
};

/// After the first minute the period grows with the run's age, and with the size of samples that are larger
/// than usual. So an hour takes about five times the samples of a minute.
std::uint64_t sample_period_ns(std::uint64_t first_period_ns, std::uint64_t age_ns, double bytes_per_sample);

}  // namespace headroom::jobs
