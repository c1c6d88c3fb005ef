#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/threads/thread_times.hpp"

namespace headroom {

/// Spreads one recording's samples over time: each covers the sampling period that ends with it.
class ActivityTracker {
 public:
  /// Fills the activity of `threads`, which is parallel to those of `samples`. Their spans must be on the
  /// clock on which samples are then added.
  ActivityTracker(const Samples& samples, const NamedLocations& named, std::vector<SplitThread>& threads);

  /// Samples of other threads are passed over.
  void add(std::uint32_t pid, std::uint32_t tid, std::uint32_t leaf, std::uint64_t time_ns,
           std::uint64_t period_ns);
  /// The effective time of all threads.
  const TimeSeries& effective() const { return effective_; }

 private:
  struct Thread {
    ActivitySeries* activity = nullptr;
    std::vector<std::uint32_t> functions;  ///< sorted
    std::vector<std::array<double, 3>> shares;
  };

  const NamedLocations& named_;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Thread> threads_;
  TimeSeries effective_;
};

}  // namespace headroom
