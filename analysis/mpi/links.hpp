#pragma once

#include <vector>

#include "analysis/model/events.hpp"
#include "analysis/mpi/team.hpp"

// What matching leaves of the messages and collectives: for each location, where it waited and for whom,
// where it fell in step with others, and what it would have to wait for on an ideal network.

namespace headroom {

/// What all ranks know of a location.
struct LocationFacts {
  int owner = 0;  ///< the rank of the analysis that reads it
  int task = 0;   ///< its rank in the measured program
  std::uint32_t application = 0;
  std::uint32_t clock = 0;  ///< equal for locations whose times can be compared as they are
};

/// A call of some location, as others need to know it.
struct CallOf {
  ObjectIndex location = no_object;
  CallIndex call = no_call;  ///< none for a barrier or fork of OpenMP
  TraceTime enter = 0;
};

struct Wait {
  TraceTime enter = 0;  ///< these three are of the call that waits
  TraceTime leave = 0;
  CallIndex call = no_call;  ///< none for a thread that waits for its team
  WaitKind kind = WaitKind::other;
  TraceTime length = 0;
  CallOf cause;  ///< which was entered too late

  /// A worker starts there, for which it does not count as waiting.
  bool is_fork() const { return length == 0; }
  bool is_of_message() const { return kind <= WaitKind::late_receiver; }
};

/// From here on, a location is in step with its partners: no earlier delay of one holds up the other.
struct SyncPoint {
  static constexpr std::uint32_t series_bit = 1U << 31;

  TraceTime time = 0;
  CallIndex call = no_call;
  std::uint32_t partner = 0;  ///< a location, or with `series_bit` all members of a series
};

/// What a call must do on an ideal network.
struct ReplayStep {
  enum Kind : std::uint8_t { join, join_and_await_all, await_all, await_call };

  TraceTime work = 0;  ///< the location's time outside MPI before the call
  /// The same of the call that it awaits, or else the number of the collective operation.
  std::int64_t other = 0;
  CallIndex call = 0;
  // Of the call that it awaits; or how many join the operation, and how many await it.
  std::uint32_t location_or_joining = 0;
  std::uint32_t call_or_awaiting = 0;
  Kind kind = join;
};

/// Each step of the analysis frees long lists and makes others of other lengths, which seldom fit into the
/// holes. This returns the holes to the system.
void return_free_memory();

struct LinkedLocation {
  ObjectIndex index = 0;
  LocationEvents events;
  std::vector<TraceTime>
      removed_before;  ///< by call: the time in all earlier ones, but for file access; while matching
  TraceTime all_removed = 0;
  std::vector<bool> lacks_partner;  ///< by call: what it waited for is not known
  // These are in the order of time once all is matched.
  std::vector<Wait> waits;  ///< at most one in a call
  std::vector<SyncPoint> syncs;
  std::vector<ReplayStep> steps;

  CallOf call(CallIndex call) const { return {index, call, events.calls[call].enter}; }
  TraceTime work_before(CallIndex call) const { return events.calls[call].enter - removed_before[call]; }
  void await(CallIndex call, const CallOf& other, TraceTime work_of_other) {
    steps.push_back(
        {work_before(call), work_of_other, call, other.location, other.call, ReplayStep::await_call});
  }
};

struct MatchTally {
  std::uint64_t messages = 0;
  std::uint64_t lone_messages = 0;  ///< of which one end is missing
  std::uint64_t collective_calls = 0;
  std::uint64_t lone_collective_calls = 0;  ///< of operations that lack a member, or whose members disagree
  std::uint64_t violations = 0;             ///< something ends, on another clock, before its cause begins

  MatchTally& operator+=(const MatchTally& other) {
    messages += other.messages;
    lone_messages += other.lone_messages;
    collective_calls += other.collective_calls;
    lone_collective_calls += other.lone_collective_calls;
    violations += other.violations;
    return *this;
  }
};

/// One rank's share of a run.
struct LinkedRun {
  const Team& team;
  const std::vector<LocationFacts>& facts;
  const std::vector<EventRegion>& regions;
  EventTraits traits;
  std::vector<LinkedLocation> locations;  ///< by rising index
  std::vector<std::uint32_t> slots;       ///< by the index of an own location: its place among them
  /// The members of each series of collectives, sorted; the same on every rank.
  std::vector<std::vector<ObjectIndex>> series;
  MatchTally tally;

  LinkedLocation& own(ObjectIndex location) { return locations[slots[location]]; }
  int owner(ObjectIndex location) const { return facts[location].owner; }
  RegionRole role(const LinkedLocation& location, CallIndex call) const {
    return regions[location.events.calls[call].region].role;
  }
  /// Whether delays and the critical path take the wait into account.
  bool follows(const Wait& wait) const {
    return traits.follows_all_waits || wait.kind != WaitKind::other || wait.call == no_call;
  }
};

}  // namespace headroom
