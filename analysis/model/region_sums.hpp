#pragma once

#include <map>

#include "analysis/model/durations.hpp"

namespace headroom {

/// All instances of an OpenMP region, as the probe timed them.
struct RegionSums {
  std::map<unsigned, Durations> instances_by_bin;  ///< from fork to join, by duration_bin()
  /// The threads' time in its code, outside barriers and waits for tasks and locks. Work of nested teams is
  /// scaled so that, over the size, it gives their ideal time.
  std::map<unsigned, std::uint64_t> work_ns_by_team_size;
  // These are estimates where barriers follow each other within 200 us a thread.
  std::map<unsigned, std::uint64_t> ns_by_working_threads;
  std::uint64_t imbalance_ns = 0;  ///< the longest less the mean work from each barrier to the next
  std::uint64_t lock_ns = 0;  ///< what waits for locks, critical sections and earlier iterations add to that

  Durations instances() const {
    Durations all;
    for (const auto& [bin, durations] : instances_by_bin) all += durations;
    return all;
  }

  unsigned largest_team() const {
    return work_ns_by_team_size.empty() ? 0 : work_ns_by_team_size.rbegin()->first;
  }

  RegionSums& operator+=(const RegionSums& other) {
    for (const auto& [bin, durations] : other.instances_by_bin) instances_by_bin[bin] += durations;
    for (const auto& [size, ns] : other.work_ns_by_team_size) work_ns_by_team_size[size] += ns;
    for (const auto& [threads, ns] : other.ns_by_working_threads) ns_by_working_threads[threads] += ns;
    imbalance_ns += other.imbalance_ns;
    lock_ns += other.lock_ns;
    return *this;
  }
  void serialize(auto& archive) {
    archive(instances_by_bin, work_ns_by_team_size, ns_by_working_threads, imbalance_ns, lock_ns);
  }
};

}  // namespace headroom
