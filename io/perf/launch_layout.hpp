#pragma once

#include <cstdint>
#include <map>
#include <optional>

#include "analysis/model/samples.hpp"

namespace headroom::perf {

/// The rank of each process of a recording, by pid. Launchers, such as mpirun, have none.
///
/// With `known_rank`, the recording is that rank's, and all the rest belongs to it. Otherwise it may hold a
/// whole launch: the ranks are then the topmost processes that load an MPI library, or else the launcher's
/// children that did work, each with its descendants, and numbered in pid order.
std::map<std::uint32_t, int> ranks_of_processes(const Samples& samples, std::optional<int> known_rank);

}  // namespace headroom::perf
