#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/threads/thread_times.hpp"

namespace headroom {

/// Tells which parts of a sample are work, MPI and the rest of the runtimes.
class ActivityShares {
 public:
  /// `threads` is parallel to those of `samples`.
  ActivityShares(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                 const std::vector<SplitThread>& threads);

  /// Its index in Samples::threads.
  std::optional<std::size_t> thread_of(const TimedSample& sample);
  /// By Activity.
  std::array<double, 3> of(std::size_t thread, const TimedSample& sample);

 private:
  struct Thread {
    std::vector<std::uint32_t> functions;  ///< sorted
    std::vector<std::array<double, 3>> shares;
  };

  const Samples& samples_;
  const NamedLocations& named_;
  ContextFinder& contexts_;
  std::vector<Thread> threads_;
  std::size_t last_thread_ = 0;
  bool is_cut_ = false;
};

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
  const NamedLocations& named_;
  ContextFinder& contexts_;
  std::vector<SplitThread>& threads_;
  ActivityShares shares_;
  std::uint64_t clock_offset_ns_;
  unsigned bin_bits_ = 0;
  TimeSeries effective_;
};

}  // namespace headroom
