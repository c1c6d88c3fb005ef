#pragma once

#include <memory>

#include "analysis/model/events.hpp"
#include "analysis/model/trace.hpp"

// The meaning that Extrae gives to Paraver's records. Other tracers follow it.
//
//   1:...:100:150:1                           state 1, Running: useful from 100 to 150
//   2:...:150:50000002:10:50100004:1:70000001:3   enters MPI_Allreduce on communicator 1, from caller 3
//   1:...:150:180:13                          any state but Running and Idle (0), while in the call
//   2:...:180:50000002:0:42000050:900         leaves it; 900 instructions since the reading before
//   2:...:190:60000019:5                      enters user function 5; the value 0 leaves the innermost
//
// So a thread's states and its MPI events tell the same story twice. Where a record is lost, the others can
// often stand in for it, and where they contradict each other, they show how much time is in doubt.

namespace headroom::paraver {

/// What a trace must be read for.
RecordSelection extrae_records();

/// `trace` must outlive the result.
std::unique_ptr<Events> extrae_events(const Trace& trace);

}  // namespace headroom::paraver
