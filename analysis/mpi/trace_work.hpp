#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/events.hpp"

// The raw data of the POP factors. All of it is whole numbers, so ranks' parts add up alike in any order.

namespace headroom::efficiency {

struct ThreadWork {
  TraceTime useful = 0;
  TraceTime in_mpi = 0;
  std::uint64_t mpi_call_count = 0;
  double instructions = 0;  ///< these two while useful
  double cycles = 0;
  TraceTime uncounted = 0;  ///< useful, but with no reading of both counters after it
  EventFaults faults;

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
  std::map<CallSiteId, TraceTime> time_by_site;

  void merge(const CallTotals& other);
  void serialize(auto& archive) {
    archive(count, time, ideal_wait, doubtful, longest_time, longest_thread, time_by_site);
  }
};

struct TraceWork {
  std::map<ObjectIndex, ThreadWork> threads;  ///< those that compute or call MPI
  std::map<std::string, CallTotals> calls;
  bool has_untraceable_calls = false;
  // These three are set once all threads are there.
  TraceTime end = 0;  ///< of the time that all this covers
  TraceTime ideal_end = 0;
  bool is_deadlocked = false;

  /// Whether a time in doubt could move a share by a tenth of a point.
  bool matters(TraceTime doubtful) const {
    return static_cast<double>(doubtful) > 1e-3 * static_cast<double>(end);
  }
  void add(ObjectIndex location, const LocationEvents& events, const std::vector<EventRegion>& regions);
  void merge(TraceWork&& other);
  void serialize(auto& archive) { archive(threads, calls, has_untraceable_calls); }
};

}  // namespace headroom::efficiency
