#pragma once

#include "analysis/model/measurement.hpp"
#include "analysis/mpi/recorded_events.hpp"
#include "analysis/mpi/waiting.hpp"

// What a recording gives the POP factors. Where the probe saw MPI, they are of the time from the return of
// MPI_Init to the call of MPI_Finalize, and a rank's time in MPI is exact. All else comes from the samples.

namespace headroom::efficiency {

/// Of a thread that calls MPI, between its start and its end.
struct CallingThread {
  int rank = 0;
  std::uint32_t tid = 0;
  double span_s = 0;  ///< of its rank, without pauses
  double mpi_s = 0;
  double file_s = 0;  ///< a part of that
};

/// The main thread of each rank comes first.
std::vector<CallingThread> calling_threads(const std::vector<RecordedRank>& ranks);

/// What is known to be missing before any event is matched.
WaitingOutcome gaps_of_recording(const RecordedEvents& events);

/// Fills in what describes the whole. `callers` are those of all ranks, in order.
void complete_summary(const SampledRun& run, const std::vector<CallingThread>& callers, bool has_all_ranks,
                      const WaitingOutcome& outcome, MpiSummary& summary);

/// For a run in which the probe saw no MPI. None if it has one thread, or if its samples cannot tell.
std::optional<MpiSummary> summary_of_samples(const Measurement& measured);

}  // namespace headroom::efficiency
