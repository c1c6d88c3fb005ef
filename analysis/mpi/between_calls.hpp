#pragma once

#include "analysis/calls/calling_context.hpp"
#include "analysis/model/recorded_mpi.hpp"

// A recording has no events for functions, so its samples tell what ran between two MPI calls. Most such gaps
// are too short for samples of their own. Gaps between the same two sites that are about equally long
// therefore share theirs, and only the longest stand alone.

namespace headroom {

/// The samples of some gaps of one thread.
struct GapSamples {
  static constexpr std::uint32_t no_pool = UINT32_MAX;

  std::vector<std::pair<std::uint32_t, float>>
      periods;  ///< by index in RecordedRank::places, in sampling periods
  /// The pool of all gaps before the same site. It counts for two samples, which decides only if this has
  /// few.
  std::uint32_t wider = no_pool;
};

struct RecordedRank {
  struct Thread {
    std::vector<GapSamples> pools;
    std::vector<std::uint32_t> pool_before_call;
  };

  RecordedMpi mpi;
  std::string host, clock;  ///< as in RankSummary
  std::vector<TimeSpan> pauses;
  std::vector<ProbedPlace> places;  ///< in the user's code, as far as the stacks reach it
  std::vector<Thread> threads;      ///< parallel to those of `mpi`
  std::string damage;               ///< why its events cannot be read
};

/// All locations of the samples must be named.
RecordedRank sample_between_calls(RecordedMpi mpi, const Samples& samples, const NamedLocations& named,
                                  ContextFinder& contexts, const SampledRun& run);

}  // namespace headroom
