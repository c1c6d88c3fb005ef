#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/trace.hpp"

// MPI calls, as Extrae's events describe them.

namespace headroom::efficiency {

/// What a call can wait for, beside the messages that it receives.
enum class CallKind : std::uint8_t {
  local,
  blocking_send,     ///< the receiver, if the message is large
  synchronous_send,  ///< the receiver
  barrier,           ///< all members: MPI_Barrier, MPI_Allreduce, MPI_Alltoall, MPI_Allgather
  from_root,         ///< the root, and perhaps all
  collective,        ///< perhaps all
  start_or_end,      ///< perhaps all tasks of the application
  file_access,       ///< no other rank, but a faster network would not shorten it
  untraceable,       ///< the trace does not say: one-sided calls and non-blocking collectives
};

struct CallType {
  std::string name;
  CallKind kind = CallKind::local;
};

/// The calls that one rank has met, numbered in that order.
class CallTypes {
 public:
  explicit CallTypes(const TraceLabels& labels) : labels_(labels) {}

  /// The value 0 stands for a call whose name the trace lacks.
  std::uint32_t index_of(EventType type, std::int64_t value);
  const std::vector<CallType>& all() const { return types_; }

 private:
  const TraceLabels& labels_;
  std::map<std::pair<EventType, std::int64_t>, std::uint32_t> index_of_event_;
  std::vector<CallType> types_;
};

struct MpiCall {
  TraceTime entry = 0;
  TraceTime exit = 0;
  std::int32_t communicator = -1;  ///< where the trace names none, all of the application's callers
  std::int32_t caller = 0;         ///< these two are the values of events; 0 if there is none
  std::int32_t caller_line = 0;
  std::uint32_t type : 29 = 0;  ///< in CallTypes
  std::uint32_t is_root : 1 = 0;
  std::uint32_t lacks_enter : 1 = 0;  ///< it has no name then, and begins where it ends
  std::uint32_t lacks_leave : 1 = 0;  ///< it ends with the next call's enter event then, or with the trace
};

/// The event types that mpi_calls() reads.
RecordSelection mpi_call_records();

/// In order, and without overlap. A leave event outside any call gives a call that lacks its enter event.
std::vector<MpiCall> mpi_calls(const std::vector<EventRecord>& events, TraceTime end, CallTypes& types);

/// "solve, solver.c:12", or as much of that as the .pcf has.
std::string caller_label(const TraceLabels& labels, std::int32_t caller, std::int32_t line);

}  // namespace headroom::efficiency
