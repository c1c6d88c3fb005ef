#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "analysis/mpi/record_faults.hpp"

// The raw data of the POP factors. All of it is whole numbers, so ranks' parts add up alike in any order.

namespace headroom::efficiency {

struct ThreadWork {
  TraceTime useful = 0;  ///< in the state Running
  TraceTime in_mpi = 0;
  std::uint64_t mpi_call_count = 0;
  double instructions = 0;  ///< these two while useful
  double cycles = 0;
  TraceTime uncounted = 0;  ///< useful, but with no reading of both counters after it
  RecordFaults faults;

  void serialize(auto& archive) {
    archive(useful, in_mpi, mpi_call_count, instructions, cycles, uncounted, faults);
  }
};

/// Of one MPI function, over all threads.
struct CallTotals {
  std::uint64_t count = 0;
  TraceTime time = 0;
  TraceTime ideal_wait = 0;  ///< the same on an ideal network
  TraceTime doubtful = 0;    ///< the most that the records of one thread leave in doubt
  TraceTime longest_time = 0;
  ObjectIndex longest_thread = no_object;
  std::map<std::pair<std::int32_t, std::int32_t>, TraceTime> time_by_caller;

  void merge(const CallTotals& other);
  void serialize(auto& archive) {
    archive(count, time, ideal_wait, doubtful, longest_time, longest_thread, time_by_caller);
  }
};

struct TraceWork {
  std::map<ObjectIndex, ThreadWork> threads;  ///< those that run or call MPI
  std::map<std::string, CallTotals> calls;
  TraceTime end = 0;  ///< of the time that all this covers
  TraceTime ideal_end = 0;
  bool has_untraceable_calls = false;
  bool is_deadlocked = false;

  void merge(TraceWork&& other);
  void serialize(auto& archive) {
    archive(threads, calls, end, ideal_end, has_untraceable_calls, is_deadlocked);
  }
};

/// A thread as the replay sees it.
struct MpiThread {
  ObjectIndex thread = 0;
  std::vector<MpiCall> calls;
  TraceTime end = 0;  ///< after which it is idle; 0 if it makes no call
};

/// What a trace must be read for.
RecordSelection efficiency_records();

/// Whether the trace lacks its last part. One that is cut off between two lines shows it only if Extrae wrote
/// it, whose records always reach the end.
bool stops_short(const Trace& trace);

/// The latest time at which a record of one of `threads` begins. A trace is sorted by that time, so one that
/// is cut off is complete up to there.
TraceTime latest_record_begin(const Trace& trace, const std::vector<ObjectIndex>& threads);

/// Adds to `work` what `threads` do up to `work.end`, and returns their MPI calls.
std::vector<MpiThread> measure_threads(const Trace& trace, const std::vector<ObjectIndex>& threads,
                                       CallTypes& types, TraceWork& work,
                                       const std::function<void(double)>& progress);

}  // namespace headroom::efficiency
