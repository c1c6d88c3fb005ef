#pragma once

#include "analysis/model/recorded_mpi.hpp"
#include "analysis/threads/thread_times.hpp"
#include "analysis/threads/timeline.hpp"

namespace headroom {

/// One of the files of a run, once its locations are named and the roles of its threads are known.
struct SampledPart {
  const Samples& samples;
  const NamedLocations& named;
  ContextFinder& contexts;
  const std::vector<SplitThread>& threads;  ///< parallel to those of `samples`
  SampledRun& run;                          ///< which has its ranks
};

/// Adds the working threads of one of a run's `parts` to `tracks`, and frees what its ranks held only for
/// that and for the roles. `mpi` tells the calls by their sites.
void add_sampled_tracks(const SampledPart& part, std::size_t parts, const std::vector<RecordedMpi>& mpi,
                        ThreadTracks& tracks);

}  // namespace headroom
