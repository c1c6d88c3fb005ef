#pragma once

#include <string>
#include <vector>

#include "analysis/verdict/finding.hpp"

namespace headroom {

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
