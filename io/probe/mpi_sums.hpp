#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/mpi_summary.hpp"
#include "analysis/model/samples.hpp"

// The exact totals of MPI calls, as the probe's file has them.

namespace headroom::probe {

struct MpiSiteName {
  std::string call;
  std::uint32_t location = 0;  ///< index in ProbeFile::locations
};

struct MpiSiteSums {
  std::uint32_t site = 0;  ///< index in MpiProcessSums::sites
  std::uint64_t calls = 0;
  std::uint64_t time_ns = 0;
  std::uint64_t sent_bytes = 0;
};

struct MpiThreadSums {
  std::uint32_t tid = 0;
  std::uint32_t log = 0;           ///< tells its chunks in the rank's file of events
  std::uint64_t logged_calls = 0;  ///< in those and their gaps; a run of polls counts as one
  std::uint64_t log_bytes = 0;
  std::vector<MpiSiteSums> sites;
};

struct MpiProcessSums {
  std::uint32_t pid = 0;
  int rank = 0;
  int world_size = 0;
  TimeSpan span;
  std::vector<MpiSiteName> sites;
  std::vector<MpiThreadSums> threads;
  std::map<int, Traffic> sent_to;
  std::map<unsigned, Traffic> sizes;  ///< by the bits that the size takes
  /// Messages and collectives with processes outside MPI_COMM_WORLD, or on a communicator that was made
  /// unseen.
  std::uint64_t unplaced = 0;
  bool has_too_many_tags = false;  ///< so its later events are left out
};

struct MpiSums {
  std::vector<MpiProcessSums> processes;  ///< one, unless the recording holds a launcher or a script
  bool has_events = false;
  bool has_unknown_library = false;
  bool has_lost_calls = false;
};

}  // namespace headroom::probe
