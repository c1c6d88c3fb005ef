#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analysis/model/events.hpp"
#include "analysis/model/probed_run.hpp"
#include "analysis/model/samples.hpp"

namespace headroom {

/// The MPI calls that the probe saw in one rank. Times are nanoseconds on the clock of the rank's `span`.
/// Calls made while the collection was paused are in neither the totals nor the events.
struct RecordedMpi {
  /// Its index in `sites` is both the `region` and the `site` of its calls.
  struct Site {
    std::string call;   ///< the C name
    ProbedPlace place;  ///< inside the call instruction
  };
  struct Thread {
    std::uint32_t tid = 0;
    CallTotals totals;  ///< exact
  };

  int rank = 0;
  int world_size = 0;
  std::vector<Site> sites;
  std::vector<Thread> threads;  ///< those that call MPI; the one that initialised it comes first
  /// From the return of MPI_Init to the call of MPI_Finalize, or else to the last return from any call.
  TimeSpan span;
  std::map<int, Traffic> sent_to;  ///< point-to-point, by world rank; exact
  MessageSizes sizes;              ///< of the same messages
  /// Decodes the events that were kept, for each of `threads`: `calls`, `sends`, `receives`, `collectives`
  /// and `left_out`. They have numbers, and a `peer` is a world rank. Throws an InputError for a damaged
  /// file. Empty if the recording has no events.
  std::function<std::vector<LocationEvents>()> read_events;
};

}  // namespace headroom
