#pragma once

#include <array>
#include <map>
#include <vector>

#include "analysis/mpi/mpi_calls.hpp"

// A thread's states and its MPI events tell the same story twice. So where a record is lost, the others can
// often stand in for it, and where they contradict each other, they show how much time is in doubt.

namespace headroom::efficiency {

inline constexpr std::uint32_t running_state = 1;

struct Burst {
  TraceTime begin;
  TraceTime end;
};

/// Both lists are sorted, and nothing in them overlaps.
struct StateTimes {
  std::vector<Burst> running;
  std::vector<Burst> otherwise;  ///< neither running nor idle; neighbours are joined
};

enum class Fault { missing_leave, missing_enter, running_in_call, overlapping_states };

struct FaultTally {
  std::uint64_t count = 0;
  TraceTime first = 0;

  void serialize(auto& archive) { archive(count, first); }
};

/// Of one thread.
struct RecordFaults {
  std::array<FaultTally, 4> tallies{};
  TraceTime doubtful_useful = 0;
  TraceTime doubtful_mpi = 0;

  const FaultTally& of(Fault fault) const { return tallies[static_cast<std::size_t>(fault)]; }
  /// In the order of time.
  void add(Fault fault, TraceTime time) {
    if (FaultTally& tally = tallies[static_cast<std::size_t>(fault)]; tally.count++ == 0) tally.first = time;
  }
  void serialize(auto& archive) { archive(tallies, doubtful_useful, doubtful_mpi); }
};

/// Finds where the state Running overlaps another. `useful` is its time up to `end` as Paraver reads
/// `states`.
void check_states(const std::vector<StateRecord>& states, TraceTime useful, TraceTime end,
                  RecordFaults& faults);

/// Gives a call that lacks an event the bounds of the states in which the thread neither runs nor idles.
/// Drops leave events that end nothing, and that of a call which began before the trace did. Returns the time
/// that stays in doubt, by call type.
std::map<std::uint32_t, TraceTime> fit_calls_to_states(std::vector<MpiCall>& calls, const StateTimes& states,
                                                       TraceTime end, RecordFaults& faults);

}  // namespace headroom::efficiency
