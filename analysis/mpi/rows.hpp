#pragma once

#include "analysis/base/table.hpp"

// The tables of MPI calls, of the waiting in them, and of the useful time between them. rows.cpp describes
// the columns.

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
  std::optional<std::int64_t> calls;
  double mean_s = absent, time_pct = absent, ideal_wait_s = absent, longest_s = absent;
  std::optional<std::int64_t> longest_rank;
  std::string caller;
  double caller_pct = absent;
  std::optional<std::int64_t> sent_bytes;
  static const Schema schema;
};

struct MpiSiteRow {
  std::string run, call, function, source;
  std::optional<std::int64_t> calls;
  double time_s = absent;
  std::optional<std::int64_t> sent_bytes;
  double wait_s = absent, mean_s = absent, longest_s = absent;
  std::optional<std::int64_t> longest_rank, threads;
  static const Schema schema;
};

struct MpiRankRow {
  std::string run;
  std::int64_t rank = 0;
  double mpi_s = absent, wait_s = absent, delay_s = absent, critical_path_s = absent;
  static const Schema schema;
};

struct MpiPairRow {
  std::string run;
  std::int64_t sender = 0, receiver = 0;
  std::uint64_t messages = 0, bytes = 0;
  static const Schema schema;
};

struct MessageSizeRow {
  std::string run;
  std::uint64_t least_bytes = 0, most_bytes = 0, messages = 0, bytes = 0;
  static const Schema schema;
};

struct WaitStateRow {
  std::string run, kind, call, function, source;
  double wait_s = absent;
  std::int64_t ranks = 0;
  double longest_s = absent;
  std::int64_t longest_rank = 0;
  static const Schema schema;
};

struct DelayRow {
  std::string run, function;
  double cost_s = absent, short_s = absent, long_s = absent;
  std::int64_t ranks = 0, worst_rank = 0;
  double worst_rank_pct = absent, excess_s = absent;
  std::string waiting_site;
  static const Schema schema;
};

struct CriticalPathRow {
  std::string run, function;
  double self_s = absent, self_pct = absent;
  std::int64_t worst_rank = 0;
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
