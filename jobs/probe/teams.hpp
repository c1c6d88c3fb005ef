#pragma once

#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/shared_memory.hpp"

// The times of OpenMP regions, whichever runtime reports them. Each thread adds to sums of its own, so none
// waits for another. Regions nest in three ways, and no time is counted twice:
//   - A region of one thread inside any other is plain work there.
//   - A team inside regions of one thread is a region in its own right, and its time is not theirs.
//   - A team inside another team is timed alike, but its work and its waits go to the outermost team's
//   region.

namespace headroom::probe {

/// What the threads of a team know about one run of a region.
struct Instance {
  std::uint64_t region = 0;  ///< an address in its code
  Channel* leader = nullptr;
  std::uint32_t outer_threads = 1;  ///< the product of the sizes of the teams around it
  std::uint16_t first_seat = 0;     ///< of a nested team, in its leader's Scratch::seats
  bool is_measured = false;

  bool is_nested() const { return outer_threads > 1; }
  bool operator==(const Instance&) const = default;
};

/// What a leader hands to its team, in one cache line. With libgomp it takes the place of the body's data.
struct alignas(64) Fork {
  std::uint64_t reductions = 0;  ///< GOMP_parallel_reductions reads the data's first word
  void* data = nullptr;
  RuntimeScope runtime;
  Instance instance;

  bool operator==(const Fork&) const = default;
};

enum class Runtime : std::uint8_t { gomp, ompt };

/// A thread that waits for a lock stays at `work`; that time is taken out afterwards.
enum class Doing : std::uint8_t { work, task_wait, barrier_wait };

struct Phase;

/// A thread's place in its innermost team.
struct Membership {
  Instance instance;
  Runtime runtime = Runtime::gomp;  ///< who reports it: libomp running GCC's code reports both ways
  Doing doing = Doing::work;
  bool is_leader = false;
  bool is_crowded = false;  ///< nested teams may have more threads than the rank has CPUs
  std::uint16_t team_size = 0;
  std::uint16_t depth = 0;        ///< the thread's memberships, with this one
  std::uint16_t taken_seats = 0;  ///< by the nested teams that it leads
  unsigned plain_regions = 0;     ///< open inside this one, and counted as its work
  Phase* phases = nullptr;        ///< two; null if the thread is alone, or the region is not measured
  Phase* outer_phase = nullptr;   ///< of the leader of a nested team, in the team around
  std::uint64_t begin_ns = 0;     ///< of the leader
  std::uint64_t since_ns = 0;     ///< when `doing` last changed
  std::uint64_t cpu_since_ns = 0;
  std::uint64_t waited_ns = 0;       ///< since the last barrier began
  std::uint64_t single_address = 0;  ///< of the single construct that it runs, while the others wait there
  std::uint64_t phase = 0;
  std::uint64_t phase_begin_ns = 0;
};
inline constinit thread_local Membership membership;
/// Teams inside so many others of the same leader count as its work.
inline constexpr std::size_t deepest_membership = 8;
/// For runtimes that leave no frame on the stack in which to keep it; by Membership::depth before the fork.
inline constinit thread_local std::array<Fork, deepest_membership + 1> open_forks;
/// Set from a fork through a wrapper of libgomp until its team is formed. OMPT must leave that region alone.
inline constinit thread_local bool is_forking_through_gomp = false;

/// Whether the thread is directly in a measured region that `runtime` reports, and not alone there: one that
/// is alone works from the fork to the join.
inline bool is_in_team(Runtime runtime) {
  return membership.phases && membership.plain_regions == 0 && membership.runtime == runtime;
}
inline bool works_in_team(Runtime runtime) { return is_in_team(runtime) && membership.doing == Doing::work; }

/// The thread that forks a team calls these two, and joins the team between them.
Instance begin_region(std::uint64_t region);
void end_region();

/// Each thread of the team; it then counts as working.
void join_team(const Instance& instance, Runtime runtime, unsigned thread_number, unsigned team_size);
void leave_all_teams();

/// These need is_in_team.
void turn_to(Doing next);
void enter_barrier();
void leave_barrier(std::uint64_t return_address);

/// Around a wait for a lock, a critical section or a loop's earlier iteration, by any thread. A wait that is
/// never ended, as for a lock that was only tried, does not count.
void begin_lock_wait();
void end_lock_wait();
/// Whether its waits for locks and tasks are just now too frequent and too short to be timed one by one.
bool hurries();

}  // namespace headroom::probe
