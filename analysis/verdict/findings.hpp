#pragma once

#include <string>
#include <vector>

#include "analysis/verdict/finding.hpp"

namespace headroom {

/// What the profiles suggest, from the per-run tables and `matched_loops`.
///
/// Only runs of the newest build count, since the others' faults may be mended already. Runs in doubt count
/// only if all are, and then only for their loops, with gains as shares of the time outside the runtimes.
std::vector<Finding> profile_findings(const Tables& tables);

/// The table `verdict`: the few findings with the largest gains, each from the run where it gains most.
Table verdict_table(std::vector<Finding> findings);

/// The time that a run's gains are shares of.
struct AdvisedTime {
  double whole_pct = 100;  ///< of all sampled time
  bool leaves_out_runtimes = false;

  /// Such as "12.5% of the time".
  std::string share_text(double pct) const;
};

/// "function, file.c:10-14", or the module in place of an unknown source.
std::string place_text(const std::string& function, const std::string& source, const std::string& module);

/// What to do about a run's source loops, with the predicted gain, or with the upper bound for a loop that
/// has no estimate. A hot loop that would not repay the work gets a finding that says so.
std::vector<Finding> loop_findings(const Tables& tables, const std::string& run, const AdvisedTime& time);

}  // namespace headroom
