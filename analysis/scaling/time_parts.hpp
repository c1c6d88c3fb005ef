#pragma once

#include <string>
#include <vector>

#include "analysis/base/table.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/threads/rows.hpp"

// Splits wall time into parts that add up to it, in the same way for several groups of runs. Lost time and
// the causes of a regression are both differences of such parts.

namespace headroom {

/// Runs of one store whose mean is taken.
struct RunGroup {
  const Tables* tables = nullptr;
  Texts runs;
};

/// Whether every run has its wall time, its number of threads, and functions with seconds.
bool can_be_split(const RunGroup& group);

enum class PartKind {
  function,
  loop,
  mpi,
  openmp,
  serial,
  kernel,
  io,
  locks,
  sleep,
  preempted,
  idle,
  blocked,
  other
};
std::string_view name_of(PartKind kind);

struct TimePart {
  PartKind kind = PartKind::other;
  std::string name;
  std::string source;
  std::string module;
  /// By group: the time that the average working thread spends on it.
  Reals seconds;
  /// By group: the rows of `loops` that it holds.
  std::vector<std::vector<LoopRow>> loops;
};

/// `loops`: a function's part is what remains without those of its loops.
enum class PartDetail { functions, loops };

/// The last part is `other`. Every group must be one that can be split.
///
///   function, loop   own sampled time, over all threads / working threads
///   mpi              time in MPI, with that of the threads that wait for the one that called it; by
///                    call site, as waiting and as transfer, where all runs tell that
///   serial           time of the threads that wait while one works outside all OpenMP regions
///   openmp           the remaining time that threads spin or sleep while another of their rank runs
///   kernel           time of a rank's busiest thread in the kernel, where that is not sampled
///   blocked          the remaining wall time in which that thread has no samples
///
/// If all runs have samples of kernel and blocked time, `kernel` is the mean thread's outside the runtimes
/// and I/O, and `blocked` is only what is unknown. The other kinds are then as in `wall_time`, and these four
/// have a part for each function that causes them: kernel, io, locks and sleep.
std::vector<TimePart> time_parts(const std::vector<RunGroup>& groups, PartDetail detail);

/// Of the parts of two groups, those where the second differs most from `factor` times the first, the largest
/// rise first. The rest go into `other`, which stays last.
std::vector<TimePart> largest_changes(std::vector<TimePart> parts, double factor);

/// The rows of `threads` with the most CPU time in their rank.
std::vector<ThreadRow> busiest_threads(const Tables& tables, const std::string& run);

}  // namespace headroom
