#pragma once

#include <vector>

#include "analysis/mpi/links.hpp"

// The waits of all locations, each with its cause. Chains of them run through the whole run, so one rank
// holds them all, and follows them for the long-term costs and for the critical path.

namespace headroom {

struct WaitLink {
  ObjectIndex location = 0;
  std::uint32_t index = 0;  ///< among the location's waits
  ObjectIndex cause = 0;
  /// The cause's own waits since the two were last in step.
  std::uint32_t first_inside = 0;
  std::uint32_t end_inside = 0;
  TraceTime enter = 0;
  TraceTime leave = 0;
  TraceTime length = 0;
  TraceTime cause_enter = 0;
  double delay = 0;  ///< by how much the cause is behind, with those waits
  double share = 0;  ///< what a unit of that costs directly
};

/// The later waiting that a wait has caused.
struct PassedCost {
  ObjectIndex location = 0;
  std::uint32_t index = 0;
  double cost = 0;
};

struct PathStretch {
  ObjectIndex location = 0;
  Interval during;
};

class WaitGraph {
 public:
  /// By location.
  explicit WaitGraph(const std::vector<std::uint32_t>& wait_counts);

  void add(const WaitLink& link);
  /// By location and index; none that is 0.
  std::vector<PassedCost> passed_costs() const;
  /// Back from that time on `location`. It ends at the `starts` of the location that it reaches last.
  std::vector<PathStretch> critical_path(ObjectIndex location, TraceTime end,
                                         const std::vector<TraceTime>& starts) const;

 private:
  std::vector<std::size_t> first_of_location_{0};
  std::vector<WaitLink> links_;
};

}  // namespace headroom
