#pragma once

#include <vector>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

constexpr bool is_working_time(double time, double busiest) { return time > 0 && 100 * time >= busiest; }

/// The main thread first, the threads with at least 1% of the CPU time of the rank's busiest thread, and five
/// samples or a quarter of that time. That leaves out wrapper scripts and the idle helper threads of MPI
/// libraries. Their busy progress threads are left out too.
std::vector<const ThreadSummary*> working_threads(const RankSummary& rank);

/// How many of these threads were alive at one time. A thread whose start or exit was not recorded may have
/// been alive all along.
int most_at_once(const std::vector<const ThreadSummary*>& threads);

/// A thread's time that is neither in a parallel runtime nor in a known OpenMP region.
double work_outside_regions(const ThreadSummary& thread);

}  // namespace headroom
