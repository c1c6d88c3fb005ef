#pragma once

#include <functional>
#include <map>
#include <set>
#include <vector>

#include "analysis/model/call_tree.hpp"
#include "analysis/model/events.hpp"
#include "analysis/model/trace.hpp"

namespace headroom {

class Places;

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

/// The exclusive times of some locations, summed by their rank. Outside all regions only useful time counts,
/// so a worker that waits for work has none.
class CallPaths {
 public:
  /// `places` must be the same in each call.
  void add(int rank, const LocationEvents& events, Places& places);
  /// Moves the times of the ranks that pass `test` into the result.
  CallPaths take_ranks(const std::function<bool(int)>& test);
  void merge(const CallPaths& other);
  bool empty() const { return times_.empty(); }

  /// This must hold all locations of each of its ranks.
  TracedCalls finish(const TimeScale& nanoseconds) &&;

  void serialize(auto& archive) { archive(paths_, times_); }

 private:
  CallTree::NodeId node_of(std::uint32_t place, const Places& places);

  CallTree paths_;                               ///< without values
  std::vector<CallTree::NodeId> node_of_place_;  ///< the root, until it is needed
  std::map<int, std::map<CallTree::NodeId, TraceTime>> times_;
};

}  // namespace headroom
