#pragma once

#include <string>
#include <vector>

#include "analysis/base/table.hpp"

// What limits a run, in a few figures and in words. All of it comes from the tables, whatever the source.

namespace headroom {

/// The run that the verdict is about; else the last one that is not in doubt; else the last. Empty without
/// runs.
std::string advised_run(const Tables& tables);

struct TimeShare {
  std::string kind;  ///< as in `wall_time`, or `other` for a trace's time outside computing and MPI
  double pct = 0;
};

struct TimeSplit {
  std::vector<TimeShare> parts;  ///< the largest first; none if nothing is known
  bool is_of_cpu_time = false;   ///< the shares are of the sampled CPU time, as the wall time has no split

  /// 0 for a kind that has no part.
  double pct_of(std::string_view kind) const;
};

/// Where the mean working thread's time goes: from `wall_time`, else a trace's threads, else `categories`.
TimeSplit time_split(const Tables& tables, const std::string& run);

/// One or two sentences, such as "This run is compute-bound: ...". They name only what was measured, and say
/// so if the run is in doubt. Empty if nothing is known. They may quote the name of a user's function.
std::string limit_sentence(const Tables& tables, const std::string& run);

}  // namespace headroom
