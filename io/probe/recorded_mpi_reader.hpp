#pragma once

#include <filesystem>

#include "analysis/model/recorded_mpi.hpp"
#include "io/probe/mpi_sums.hpp"

namespace headroom::probe {

/// For each thread of the process, with `offset_ns` added to the times. Throws an InputError for a damaged
/// file.
std::vector<LocationEvents> read_mpi_events(const std::filesystem::path& path, const MpiProcessSums& process,
                                            std::uint64_t offset_ns);

/// `places` are those of the probe file's locations. The events stay in their file until they are asked for.
/// A process whose figures would be wrong is left out, with a diagnostic.
std::vector<RecordedMpi> recorded_mpi_of(const MpiSums& sums, const std::filesystem::path& events_path,
                                         const std::map<std::uint32_t, int>& rank_of_pid,
                                         const std::vector<ProbedPlace>& places, std::uint64_t offset_ns,
                                         Diagnostics& diagnostics);

}  // namespace headroom::probe
