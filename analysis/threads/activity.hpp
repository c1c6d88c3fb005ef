#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/threads/thread_times.hpp"

namespace headroom {

/// Spreads one recording's samples over time: each covers the sampling period that ends with it.
class ActivityTracker {
 public:
  /// Fills the time series of `threads`, which is parallel to those of `samples`.
  ActivityTracker(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                  std::vector<SplitThread>& threads);

  /// Samples of other threads are passed over.
  void add(const TimedSample& sample);
  void add_blocked(const TimedSample& sample);
  /// The effective time of all threads.
  const TimeSeries& effective() const { return effective_; }

 private:
  struct Thread {
    ThreadSummary* summary = nullptr;
    std::vector<std::uint32_t> functions;  ///< sorted
    std::vector<std::array<double, 3>> shares;
  };

  const NamedLocations& named_;
  ContextFinder& contexts_;
  std::uint64_t clock_offset_ns_;
  unsigned bin_bits_ = 0;
  std::map<std::pair<std::uint32_t, std::uint32_t>, Thread> threads_;
  TimeSeries effective_;
};

}  // namespace headroom
