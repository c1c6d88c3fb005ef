#pragma once

#include <string>
#include <vector>

#include "analysis/estimates/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/finding.hpp"

// From where a run's wall time goes to what to do about it. Each function here looks at one part of that
// time, gives it a cause where the tables show one, and points at the user's own code.

namespace headroom {

/// All that a run's profile suggests. In a run that is in doubt, waiting counts only where preemption cannot
/// explain it.
std::vector<Finding> profile_findings(const Tables& tables, const RunRow& run);

/// The time that a run's gains are shares of: its wall time, or if that is in doubt, what remains of it
/// without the parallel runtimes and preemption.
struct AdvisedTime {
  AdvisedTime(const Tables& tables, const RunRow& run);

  double whole_pct = 100;   ///< as a share of all sampled CPU time
  double whole_s = absent;  ///< on the mean working thread
  bool leaves_out_runtimes = false;

  /// The share, 0 to 1, of code with `sampled_pct` of the CPU time. `elapsed_pct` counts where it is known:
  /// it has a serial loop's time only once, however many threads spin meanwhile.
  double share_of(double sampled_pct, double elapsed_pct = absent) const;
  /// Such as "12.5% of the time", for 0.125.
  std::string share_text(double share) const;
};

/// Adds the finding with the speedup of a run that saves this share of its time, unless that is under 1%.
void add_saving(std::vector<Finding>& findings, double saved_share, Finding finding);

/// In words. Other sources than recordings have only the function.
std::string place_of(const WallPlaceRow& row);

/// A machine loop of user code.
struct AdvisedLoop {
  LoopRow loop;
  LoopEstimateRow estimate;  ///< without a run if there is none
  double share = 0;          ///< of the advised time, with the math calls that vectorise with it
  double match = absent;     ///< in `matched_loops`

  std::string place() const;
};

/// Hottest first. The loops of math libraries are not among them.
std::vector<AdvisedLoop> advised_loops(const Tables& tables, const RunRow& run, const AdvisedTime& time);

/// The changes to the source that loops need; or, without estimates, the upper bounds of vectorising them.
std::vector<Finding> loop_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time,
                                   const std::vector<AdvisedLoop>& loops);

/// The speedup of the run if all loops that can take these flags are built with them.
double speedup_with_flags(const std::vector<AdvisedLoop>& loops, const std::string& flags);

/// Other ways to build the same source: with optimisation, with more flags, or for the CPU that it runs on.
/// It takes the loops that were built without optimisation out of `loops`, as nothing else matters for them.
std::vector<Finding> build_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time,
                                    std::vector<AdvisedLoop>& loops);

/// The time in math functions and other libraries, at the lines that call them.
std::vector<Finding> library_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time,
                                      const std::vector<AdvisedLoop>& loops);

/// The time that is not computing, at the functions that cause it, and the time that the input cannot
/// explain.
std::vector<Finding> wall_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time);

/// Threads that wait for each other, have no work, or have no CPU.
std::vector<Finding> thread_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time);

/// Whether it is known how much of the run's time in MPI is waiting, and whether the function that causes
/// most of that has a name.
bool has_mpi_waits(const Tables& tables, const std::string& run);
bool has_named_delay(const Tables& tables, const std::string& run);
/// The waiting that the preemption of other ranks causes, summed over ranks. No finding on imbalance has it.
double waits_for_preempted_s(const Tables& tables, const std::string& run);

/// For a run that has such waits: those for other ranks' work, with the functions that cause them, and the
/// time that remains in MPI.
std::vector<Finding> mpi_findings(const Tables& tables, const RunRow& run, double whole_s);
/// The same for a run that has only each rank's time in MPI.
std::vector<Finding> rank_findings(const Tables& tables, const RunRow& run, double whole_s);

}  // namespace headroom
