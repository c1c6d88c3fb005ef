#include "io/perf/switch_log.hpp"

#include <algorithm>

namespace headroom::perf {

void SwitchLog::add(std::uint64_t time_ns, ThreadState state, std::uint64_t settled_ns) {
  pending_.push_back({time_ns, state});
  if (pending_.size() < settle_at_size_) return;
  settle(settled_ns);
  settle_at_size_ = 2 * pending_.size() + 1024;
}

SchedulingTimes SwitchLog::finish() {
  settle(UINT64_MAX);
  return times_;
}

void SwitchLog::settle(std::uint64_t until_ns) {
  std::ranges::stable_sort(pending_, {}, &Switch::time_ns);
  const auto settled_end = std::ranges::lower_bound(pending_, until_ns, {}, &Switch::time_ns);
  for (auto next = pending_.begin(); next != settled_end; ++next) {
    if (next->time_ns < last_.time_ns) continue;
    const std::uint64_t duration_ns = next->time_ns - last_.time_ns;
    // Two switches in one direction mean that records were lost, and the time between them is unknown.
    if (next->state != ThreadState::running) {
      if (last_.state == ThreadState::running) times_.on_cpu_ns += duration_ns;
    } else if (last_.state == ThreadState::preempted) {
      times_.preempted_ns += duration_ns;
    } else if (last_.state == ThreadState::blocked) {
      times_.blocked_ns += duration_ns;
      ++times_.waits;
    }
    last_ = {next->time_ns, next->state == ThreadState::started ? ThreadState::running : next->state};
  }
  pending_.erase(pending_.begin(), settled_end);
}

}  // namespace headroom::perf
