#pragma once

#include <cstdint>
#include <vector>

#include "analysis/model/samples.hpp"

namespace headroom::perf {

/// `started` is an exec: the thread is running, whether or not it was known to be.
enum class ThreadState { unknown, started, running, preempted, blocked, gone };

/// Sums the time that one thread spent in each state, from changes that arrive somewhat out of order.
class SwitchLog {
 public:
  /// The caller promises that no change before `settled_ns` is still to come.
  void add(std::uint64_t time_ns, ThreadState state, std::uint64_t settled_ns);
  SchedulingTimes finish();

 private:
  struct Switch {
    std::uint64_t time_ns = 0;
    ThreadState state = ThreadState::unknown;
  };

  void settle(std::uint64_t until_ns);

  std::vector<Switch> pending_;
  std::size_t settle_at_size_ = 0;
  Switch last_;
  SchedulingTimes times_;
};

}  // namespace headroom::perf
