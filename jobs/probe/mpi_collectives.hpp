#pragma once

#include "jobs/probe/mpi_call.hpp"

namespace headroom::probe {

/// A rank's part in a collective operation.
struct CollectivePart {
  std::uint64_t bytes = 0;  ///< of the data that it puts in; in a broadcast, of its buffer
  unsigned flags = 0;       ///< is_root, sends and receives
};

/// Of a call that has succeeded. It looks only at the arguments that are significant on this rank.
CollectivePart part_in_collective(const MpiCallFrame& call);

}  // namespace headroom::probe
