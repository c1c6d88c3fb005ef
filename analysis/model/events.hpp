#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "analysis/model/trace_records.hpp"

// What a traced program did, whichever tool traced it. A location is a thread of the trace's layout. It
// enters and leaves regions, which are functions, OpenMP constructs and MPI calls:
//
//   regions   |--------------- main ---------------|
//                |--- solve ---|    |--- halo ---|
//   calls                             |MPI_Recv|
//   useful    |-----------------------|        |---|
//
// A location's events say nothing that it could not see itself. Analyses match the two ends of a message,
// and the members of a collective.

namespace headroom {

/// What a region is, and for an MPI call what it can wait for beside the messages that it receives.
enum class RegionRole : std::uint8_t {
  function,          ///< of the program
  openmp,            ///< the body of a parallel region or of a task
  local,             ///< this and all below are MPI calls; it waits for nothing else
  blocking_send,     ///< the receiver, if the message is large
  synchronous_send,  ///< the receiver
  file_access,       ///< no other rank, but a faster network would not shorten it
  untraceable,       ///< the trace does not say: one-sided calls and non-blocking collectives
  barrier,           ///< all members: MPI_Barrier, MPI_Allreduce, MPI_Alltoall, MPI_Allgather
  from_root,         ///< the root, and perhaps all members
  collective,        ///< perhaps all members
  start_or_end,      ///< perhaps all ranks of the application
};

struct EventRegion {
  std::string name;
  RegionRole role = RegionRole::function;

  bool is_mpi() const { return role >= RegionRole::local; }
  bool is_collective() const { return role >= RegionRole::barrier; }
};

/// A place in Events::regions().
using RegionId = std::uint32_t;
/// Where a call is made from; the same on every rank. 0 if the trace does not say.
using CallSiteId = std::uint64_t;
/// Stands for all ranks of the application, where a trace names no communicator.
inline constexpr std::int32_t unnamed_communicator = -1;

struct RegionEvent {
  TraceTime time = 0;
  RegionId region = 0;
  bool is_enter = true;
};

struct MpiCall {
  TraceTime enter = 0;
  TraceTime leave = 0;
  CallSiteId site = 0;
  RegionId region = 0;
  std::int32_t communicator = unnamed_communicator;  ///< these two of a collective
  bool is_root = false;
};

/// One end of a message. The nth send to a peer with one communicator and tag is the peer's nth receive of
/// them.
struct MessageEnd {
  TraceTime posted = 0;     ///< when the program asked for it
  TraceTime completed = 0;  ///< of a receive: when it had the data; not before `posted`
  std::int64_t bytes = 0;
  ObjectIndex peer = 0;
  std::int32_t communicator = unnamed_communicator;
  std::int32_t tag = 0;
};

struct Interval {
  TraceTime begin = 0;
  TraceTime end = 0;
};

/// What a counter has counted since its reading before.
struct CounterReading {
  TraceTime time = 0;
  std::int64_t count = 0;
};

/// Where the records of one location are incomplete or contradict each other. The importer mends what it can.
struct EventFaults {
  enum Kind { missing_leave, missing_enter, useful_in_call, overlapping_states, kind_count };

  std::array<std::uint64_t, kind_count> counts{};
  std::array<TraceTime, kind_count> first_times{};
  TraceTime doubtful_useful = 0;  ///< how much the useful time may be wrong
  TraceTime doubtful_mpi = 0;     ///< and the time in MPI

  /// In the order of time.
  void add(Kind kind, TraceTime time) {
    if (counts[kind]++ == 0) first_times[kind] = time;
  }
  void serialize(auto& archive) { archive(counts, first_times, doubtful_useful, doubtful_mpi); }
};

/// All lists but those of messages are in the order of time.
struct LocationEvents {
  std::vector<RegionEvent> regions;  ///< all but MPI calls
  std::vector<MpiCall> calls;        ///< without overlap
  std::vector<MessageEnd> sends, receives;
  std::vector<Interval> useful;  ///< in which it computes; without overlap
  std::vector<CounterReading> instructions, cycles;
  TraceTime end = 0;  ///< after which it is idle
  EventFaults faults;
  std::map<RegionId, TraceTime> doubtful_by_call;  ///< the parts of `faults.doubtful_mpi`
};

/// The events of the locations that one rank owns. They are made one location at a time, and not kept.
class Events {
 public:
  virtual ~Events() = default;

  /// The end of the trace, or if that is cut off, a time up to which this location shows it to be complete.
  virtual TraceTime complete_until(ObjectIndex location) const = 0;
  /// Whether any location, on any rank, enters a region that is no MPI call.
  virtual bool has_functions() const = 0;
  /// Up to the time `end`.
  virtual LocationEvents read(ObjectIndex location, TraceTime end) = 0;
  /// At least those that were read so far. Other ranks may number them differently.
  virtual const std::vector<EventRegion>& regions() const = 0;
  /// "solve, solver.c:12", or as much of that as is known.
  virtual std::string call_site_name(CallSiteId site) const = 0;
};

}  // namespace headroom
