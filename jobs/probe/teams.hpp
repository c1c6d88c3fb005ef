#pragma once

#include "jobs/probe/shared_memory.hpp"

// The times of OpenMP regions, whichever runtime reports them. Only outermost regions are measured: a nested
// one is work of the thread that starts it. Each thread adds to sums of its own, so none waits for another.

namespace headroom::probe {

/// One run of a region.
struct Instance {
  std::uint64_t region = 0;  ///< an address in its code; 0 if it is not measured
  std::uint64_t begin_ns = 0;
  Channel* leader = nullptr;
};

enum class Runtime { gomp, ompt };

struct Membership {
  Instance instance;
  Runtime runtime = Runtime::gomp;  ///< who reports it: libomp running GCC's code reports both ways
  std::uint16_t team_size = 0;
  bool is_leader = false;
  bool is_working = false;
  unsigned nested_regions = 0;
  std::uint64_t since_ns = 0;   ///< when is_working last changed
  std::uint64_t waited_ns = 0;  ///< since the last barrier began
  std::uint64_t phase = 0;
  std::uint64_t phase_begin_ns = 0;
};
inline constinit thread_local Membership membership;
/// Set while a wrapper of libgomp has a region open, which OMPT must then leave alone.
inline constinit thread_local bool is_forking_through_gomp = false;

/// Whether the thread is directly in a measured region that `runtime` reports, and not alone there: one that
/// is alone works from the fork to the join.
inline bool is_in_team(Runtime runtime) {
  return membership.team_size > 1 && membership.nested_regions == 0 && membership.runtime == runtime;
}

/// The thread that forks the team calls these two.
Instance begin_region(std::uint64_t region);
void end_region();

/// Each thread of the team; it then counts as working.
void join_team(const Instance& instance, Runtime runtime, unsigned thread_number, unsigned team_size);
void leave_team();

/// These need is_in_team.
void set_working(bool is_working);
void enter_barrier();
void leave_barrier(std::uint64_t return_address);
/// False for most of the waits for tasks that come too quickly to be worth two readings of the clock. They
/// count as work.
bool is_task_wait_timed();

}  // namespace headroom::probe
