#pragma once

#include "analysis/model/mpi_summary.hpp"

namespace headroom {

/// One run's POP factors, calls, messages, wait states, delays and critical path, as far as `summary` has
/// them. `doubt` is the run's.
Tables mpi_tables(const std::string& run, const std::string& doubt, const MpiSummary& summary);

}  // namespace headroom
