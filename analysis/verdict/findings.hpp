#pragma once

#include <string>
#include <vector>

#include "analysis/runs/rows.hpp"
#include "analysis/verdict/finding.hpp"

namespace headroom {

/// What the profiles suggest, from the per-run tables and `matched_loops`.
///
/// Only runs of the newest build count, since the others' faults may be mended already. Runs in doubt count
/// only if all are, and then not for the waiting of threads and ranks.
std::vector<Finding> profile_findings(const Tables& tables);

/// The table `verdict`: the few findings with the largest gains, each from the run where it gains most.
Table verdict_table(std::vector<Finding> findings);

/// The time that a run's gains are shares of: its wall time, or if that is in doubt, what remains of it
/// without the parallel runtimes and preemption.
struct AdvisedTime {
  AdvisedTime(const Tables& tables, const RunRow& run);

  double whole_pct = 100;   ///< as a share of all sampled CPU time
  double whole_s = absent;  ///< on the mean working thread
  bool leaves_out_runtimes = false;

  /// Such as "12.5% of the time", for 0.125.
  std::string share_text(double share) const;
};

/// "function, file.c:10-14", or the module in place of an unknown source.
std::string place_text(const std::string& function, const std::string& source, const std::string& module);

/// What to do about a run's source loops, with the predicted gain, or with the upper bound for a loop that
/// has no estimate. A hot loop that would not repay the work gets a finding that says so.
std::vector<Finding> loop_findings(const Tables& tables, const std::string& run, const AdvisedTime& time);

/// What to do about the time that is not computing, at the functions that cause it.
std::vector<Finding> wall_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time);

/// Whether it is known how much of the run's time in MPI is waiting, and whether the function that causes
/// most of that has a name.
bool has_mpi_waits(const Tables& tables, const std::string& run);
bool has_named_delay(const Tables& tables, const std::string& run);

/// For a run that has such waits: those for other ranks' work, with the functions that cause them, and the
/// time that remains in MPI.
std::vector<Finding> mpi_findings(const Tables& tables, const RunRow& run, double whole_s);

}  // namespace headroom
