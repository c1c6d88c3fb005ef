#pragma once

#include <map>
#include <vector>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// A rank's working threads (see System), less those that only drive the others.
struct ThreadRoles {
  std::vector<const ThreadSummary*> working;  ///< the oldest first
  /// Those that prepare or hand out work, and wait while it is done. Each has the share of its time in which
  /// the working threads do not run.
  std::map<const ThreadSummary*, double> drivers;
};

/// Works the roles out, while the threads still have their time series, and notes them in each thread.
void assign_roles(RankSummary& rank);
/// For the time under a function: threads that work in the `whole` run are resources there too, even if the
/// function leaves them idle.
void keep_roles_of_run(const RankSummary& whole, RankSummary& rank);
ThreadRoles thread_roles(const RankSummary& rank);

inline std::vector<const ThreadSummary*> working_threads(const RankSummary& rank) {
  return thread_roles(rank).working;
}

/// How many of these threads were alive at one time. A thread whose start or exit was not recorded may have
/// been alive all along. A lane counts as one thread.
int most_at_once(const std::vector<const ThreadSummary*>& threads);

/// A thread's time that is neither in a parallel runtime nor in a known OpenMP region.
double work_outside_regions(const ThreadSummary& thread);

}  // namespace headroom
