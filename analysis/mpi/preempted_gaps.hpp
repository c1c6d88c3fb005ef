#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "analysis/model/time_windows.hpp"

// The kernel tells how long a thread was preempted in all, and its samples tell when: the time from one to
// the next, less what the second stands for, has no samples. Since periods lag behind the true CPU time by up
// to one of them, so much of that time may belong to later intervals. Within an interval, it goes to the gaps
// between MPI calls that are longer than is usual for them.

namespace headroom {

/// Stands, as a function, for the time in which a rank was off its CPU, and in no wait that was sampled. Such
/// a rank was preempted, by the kernel or by a hypervisor.
inline constexpr std::string_view preempted_name = "[off CPU]";

/// The time from one MPI call of a thread to its next.
struct Gap {
  TimeSpan span;
  std::uint64_t sites = 0;  ///< equal for the gaps between the same two call sites
};

/// A sample on a CPU, or of blocked time. Its period ends at its time.
struct SampledPeriod {
  std::uint64_t time_ns = 0;
  std::uint64_t period_ns = 0;
};

/// For each of a thread's `gaps`, which are in order, the percentage of it in which the thread was preempted.
/// `preempted_ns` is its whole time without a CPU, which bounds their sum. Empty if that is too little to
/// matter.
std::vector<std::uint8_t> preempted_pct_of_gaps(const std::vector<Gap>& gaps,
                                                std::vector<SampledPeriod> samples, const TimeWindows& pauses,
                                                double mean_period_ns, double preempted_ns);

}  // namespace headroom
