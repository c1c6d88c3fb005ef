#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "analysis/model/call_tree.hpp"
#include "analysis/model/events.hpp"
#include "analysis/model/trace.hpp"

// Events fold into call paths. The time between two events is exclusive time of the innermost region:
//
//   time      0    10   20        40   50   60      main                  10
//   regions   |--------- main ---------|            main/halo             20
//                  |------ halo -------|            main/halo/MPI_Recv    20
//   calls               |MPI_Recv-|                 [outside functions]   10
//   useful    |---------|         |---------|
//
// Outside all regions only useful time counts, so a worker that waits for work has none.

namespace headroom {

struct TracedCalls {
  CallTree tree;        ///< in nanoseconds
  std::set<int> ranks;  ///< those that have any time

  /// The two must hold different ranks.
  void merge(TracedCalls&& other) {
    tree.merge(std::move(other.tree));
    ranks.merge(other.ranks);
  }
  void serialize(auto& archive) { archive(tree, ranks); }
};

/// The exclusive times of some locations, summed by their rank.
class CallPaths {
 public:
  /// A region that is nested deeper is listed at this depth.
  static constexpr std::size_t deepest_path = 256;

  void add(int rank, const LocationEvents& events, const std::vector<EventRegion>& regions);
  /// Moves the times of the ranks that pass `test` into the result.
  CallPaths take_ranks(const std::function<bool(int)>& test);
  void merge(const CallPaths& other);
  bool empty() const { return times_.empty(); }

  /// This must hold all locations of each of its ranks.
  TracedCalls finish(TimeUnit unit) &&;

  void serialize(auto& archive) { archive(paths_, times_); }

 private:
  CallTree paths_;  ///< without values
  std::map<int, std::map<CallTree::NodeId, TraceTime>> times_;
};

}  // namespace headroom
