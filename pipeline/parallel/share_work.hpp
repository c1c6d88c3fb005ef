#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "analysis/base/table.hpp"
#include "pipeline/parallel/ranks.hpp"

// Who does what. Every rank computes the same plans from the same sizes, so no plan is sent.

namespace headroom {

/// The rank that takes each item: the largest first, each to the rank with the least so far.
std::vector<int> assign_by_size(const std::vector<std::uint64_t>& sizes, int rank_count);

/// The indices, ascending, of the items that assign_by_size() gives to `rank`.
std::vector<std::size_t> share_of_rank(const std::vector<std::uint64_t>& sizes, int rank, int rank_count);

/// A guess at the work of one run, as the bytes that take as long to read.
struct RunWork {
  std::uint64_t serial = 0;  ///< that only the run's owner can do
  std::uint64_t shared = 0;  ///< that the ranks of a team divide
  bool needs_all_ranks = false;
};

/// The tables of the runs that a rank owns, by their index.
using OwnedTables = std::map<std::size_t, Tables>;

/// Collective. Forms as many teams of neighbouring ranks as let the slowest finish soonest; with many runs,
/// each rank is a team. A run is analysed by one team, whose root owns it. `analyse` is collective in that
/// team, and gives its root the tables.
OwnedTables share_runs(const Ranks& ranks, const std::vector<RunWork>& runs,
                       const std::function<Tables(const Ranks& team, std::size_t run)>& analyse);

}  // namespace headroom
