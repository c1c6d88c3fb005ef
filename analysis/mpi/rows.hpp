#pragma once

#include "analysis/base/table.hpp"

// The tables of MPI calls and of the useful time between them. rows.cpp describes the columns.

namespace headroom {

struct TraceThreadRow {
  std::string run;
  std::int64_t rank = 0;
  std::string thread;
  double useful_s = absent, mpi_s = absent, ipc = absent;
  static const Schema schema;
};

struct MpiCallRow {
  std::string run, call;
  std::uint64_t calls = 0;
  double mean_s = absent, time_pct = absent, ideal_wait_s = absent, longest_s = absent;
  std::int64_t longest_rank = 0;
  std::string caller;
  double caller_pct = absent;
  static const Schema schema;
};

/// The share of a run in which the mean thread does not compute, split by the POP factors. With the parallel
/// efficiency, the parts that are present add up to 100.
struct TimeLosses {
  double imbalance_pct, serialisation_pct, transfer_pct;
  double communication_pct;  ///< in place of the last two, for a run that could not be replayed
};
TimeLosses time_losses(const Tables& tables, std::string_view run);

}  // namespace headroom
