#pragma once

#include "analysis/mpi/links.hpp"

namespace headroom {

/// The members of a communicator call its collectives in the same order, so the nth of each is one operation.
/// Such a sequence is a series. So are a team's barriers, and an application's MPI_Init and MPI_Finalize.
///
/// Collective. Fills `run.series`. Afterwards, each collective's `communicator` is the index of its series,
/// and its `number` that of its operation. Returns how many operations each series has.
std::vector<std::uint64_t> number_collectives(LinkedRun& run);

/// The numbers in the series of start and end.
inline constexpr std::uint32_t mpi_start_number = 0;
inline constexpr std::uint32_t mpi_end_number = 1;

}  // namespace headroom
