#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/base/diagnostics.hpp"
#include "analysis/model/mpi_summary.hpp"
#include "analysis/model/trace_records.hpp"

// What a program did, whichever tool traced or recorded it. A location is a thread of the trace's layout. It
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

/// What a region is, and for an MPI call what it can wait for.
enum class RegionRole : std::uint8_t {
  function,          ///< of the program
  openmp,            ///< the body of a parallel region or of a task
  team_barrier,      ///< of OpenMP
  fork,              ///< the start of a parallel region, in which the workers wait for their master
  local,             ///< this and all below are MPI calls; it waits only for the messages that it receives
  test,              ///< nothing: it returns at once
  blocking_send,     ///< the receiver, if the message is large
  synchronous_send,  ///< the receiver
  send_and_receive,  ///< the sender, and the receiver if the message is large
  wait_for_one,      ///< the other end of one request
  wait_for_several,  ///< those of several
  file_access,       ///< no other rank, but a faster network would not shorten it
  untraceable,       ///< the events do not say: one-sided calls, and most traces' non-blocking collectives
  barrier,           ///< all members
  all_to_all,        ///< all members, for their data: MPI_Allreduce, MPI_Alltoall, MPI_Allgather
  from_root,         ///< the root, and perhaps all members
  to_root,           ///< the root waits for all members, and the others perhaps do
  collective,        ///< perhaps all members
  start_or_end,      ///< perhaps all ranks of the application
};

/// By its C name. `local` for a name that is not known.
RegionRole role_of_mpi_call(std::string_view name);

struct EventRegion {
  std::string name;
  RegionRole role = RegionRole::function;

  bool is_mpi() const { return role >= RegionRole::local; }
  bool is_collective() const { return role >= RegionRole::barrier; }
};

/// A place in Events::regions().
using RegionId = std::uint32_t;
/// Where a call is made from, for Events::call_site(). 0 if the trace does not say.
using CallSiteId = std::uint32_t;
/// A place in LocationEvents::calls.
using CallIndex = std::uint32_t;
inline constexpr CallIndex no_call = UINT32_MAX;
/// The same on all members of a communicator.
using CommunicatorId = std::uint64_t;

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
};

/// One end of a message. The nth send to a rank with one communicator and tag is that rank's nth receive of
/// them.
struct MessageEnd {
  /// Rises from one such message to the next, over all threads of the rank. With `has_numbers` it is
  /// that n, so that events may be left out.
  std::int64_t order = 0;
  std::int64_t bytes = 0;
  CommunicatorId communicator = 0;
  ObjectIndex peer = 0;  ///< its location, or any that the same rank of the analysis reads and its task has
  std::int32_t tag = 0;
  CallIndex posting_call = no_call;     ///< in which the program asked for it
  CallIndex completing_call = no_call;  ///< which returned once it was done; or the probe that found it
};

/// One member's part in a collective operation, or a thread's in a barrier or fork of its team.
struct Collective {
  TraceTime begin = 0;
  TraceTime end = 0;
  CommunicatorId communicator = 0;
  std::uint32_t number = 0;                  ///< among those of the communicator; only with `has_numbers`
  std::uint32_t members = 0;                 ///< 0 if the source does not say
  CallIndex posting_call = no_call;          ///< these two are the same unless it is non-blocking
  CallIndex completing_call = no_call;       ///< `end` is in this one
  RegionRole role = RegionRole::collective;  ///< of a non-blocking one, that of its blocking form
  bool is_root = false;
  bool sends = true;  ///< any bytes
  bool receives = true;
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

/// Of the calls of one region from one site.
struct CallTotal {
  std::uint64_t calls = 0;
  TraceTime time = 0;
  std::uint64_t sent_bytes = 0;
};
using CallTotals = std::map<std::pair<RegionId, CallSiteId>, CallTotal>;

/// What ran between calls, where only samples tell: functions, with shares that add up to 1.
using Mixture = std::vector<std::pair<RegionId, double>>;

/// All lists but those of messages are in the order of time.
struct LocationEvents {
  std::vector<RegionEvent> regions;  ///< all but MPI calls
  std::vector<MpiCall> calls;        ///< without overlap
  std::vector<MessageEnd> sends, receives;
  std::vector<Collective> collectives;  ///< of each communicator, in the order in which they were posted
  std::vector<Interval> useful;         ///< in which it computes; without overlap
  std::vector<CounterReading> instructions, cycles;
  TraceTime begin = 0;  ///< before which it is idle
  TraceTime end = 0;    ///< after which it is idle
  /// If not, its time outside all regions causes no delay, and is not on the critical path.
  bool works_outside_regions = true;
  EventFaults faults;
  std::map<RegionId, TraceTime> doubtful_by_call;  ///< the parts of `faults.doubtful_mpi`
  /// Of all calls, whether `calls` has them or not.
  CallTotals totals;

  // The rest is of recordings, which keep only some of their calls, and have samples in place of regions.
  /// Stretches with calls that are left out, each up to the leave of the last of them.
  std::vector<Interval> left_out;
  std::vector<Mixture> mixtures;
  std::vector<std::uint32_t> mixture_before_call;

  /// The call that holds `time`: the later one, if one returns as the next begins.
  CallIndex call_at(TraceTime time) const;
  /// Adds `calls` to the counts and times of `totals`.
  void total_calls();
};

/// So many of a thread's first calls from each site are never left out.
inline constexpr std::uint32_t calls_always_kept = 32;

/// What a source's events are like; the same on every rank.
struct EventTraits {
  bool has_functions = false;  ///< some location enters a region that is no MPI call
  /// Both ends give a message the same `order`, and all members a collective the same `number`. If not, one
  /// rank must own all locations of a task.
  bool has_numbers = false;
  bool may_lack_start = false;  ///< it may have been cut out of a longer run
  bool has_span = true;         ///< if not, it lasts from the earliest `begin` to the latest `end`
  /// If not, only the six classic wait states have causes and move the critical path, and no test waits.
  bool follows_all_waits = true;
};

/// What reading has shown about a source.
struct EventNotes {
  Diagnostics diagnostics;
  std::uint64_t records = 0;
  std::string waits_gap, messages_gap;  ///< as in MpiSummary
  std::string times_gap;                ///< why useful time and the time in MPI are not known

  void merge(const EventNotes& other);
  void serialize(auto& archive) { archive(diagnostics, records, waits_gap, messages_gap, times_gap); }
};

/// The events of the locations that one rank owns. They are made one location at a time, and not kept.
class Events {
 public:
  virtual ~Events() = default;

  virtual EventTraits traits() const = 0;
  /// In rising order. None if they are those that ObjectOwners gives.
  virtual std::optional<std::vector<ObjectIndex>> own_locations() const { return std::nullopt; }
  /// The end of the trace, or for one that stops short, the last time at which the location is known.
  virtual TraceTime complete_until(ObjectIndex /*location*/) const { return INT64_MAX; }
  /// Up to the time `end`.
  virtual LocationEvents read(ObjectIndex location, TraceTime end) = 0;
  /// At least those that were read so far. Other ranks may number them, and the sites, differently.
  virtual const std::vector<EventRegion>& regions() const = 0;
  /// As much of its function and source line as is known.
  virtual MpiSite call_site(CallSiteId site) const = 0;
  /// Of the locations that were read so far.
  virtual EventNotes notes() const { return {}; }
};

}  // namespace headroom
