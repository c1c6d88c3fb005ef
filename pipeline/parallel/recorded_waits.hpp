#pragma once

#include "analysis/mpi/between_calls.hpp"
#include "pipeline/parallel/ranks.hpp"
#include "stages/stages.hpp"

namespace headroom {

/// Collective. Only the root gets the sites of all ranks.
std::set<ProbedPlace> mpi_call_sites(const Ranks& ranks, const std::vector<RecordedRank>& recorded);

/// Collective. Each rank gives the recorded ranks that it has read, and the root's run has its code
/// inspected. Fills the root's summary of MPI, unless the probe saw none.
void analyse_recorded_mpi(const Ranks& ranks, const std::vector<RecordedRank>& recorded, Run& run);

}  // namespace headroom
