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

struct TraceWork {
  std::map<ObjectIndex, ThreadWork> threads;  ///< those that compute or call MPI
  std::map<std::string, TraceTime>
      doubtful_by_call;  ///< the most that the records of one thread leave in doubt
  bool has_untraceable_calls = false;
  Interval active{INT64_MAX, 0};  ///< from the earliest begin to the latest end
  EventNotes notes;
  /// The length of the time that all this covers. It is set once all threads are there.
  TraceTime end = 0;

  /// Whether a time in doubt could move a share by a tenth of a point.
  bool matters(TraceTime doubtful) const {
    return static_cast<double>(doubtful) > 1e-3 * static_cast<double>(end);
  }
  void add(ObjectIndex location, const LocationEvents& events, const std::vector<EventRegion>& regions);
  void merge(TraceWork&& other);
  void serialize(auto& archive) {
    archive(threads, doubtful_by_call, has_untraceable_calls, active.begin, active.end, notes);
  }
};

}  // namespace headroom::efficiency
