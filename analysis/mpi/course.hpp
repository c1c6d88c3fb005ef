#pragma once

#include <span>
#include <vector>

#include "analysis/mpi/call_weights.hpp"
#include "analysis/mpi/places.hpp"

namespace headroom {

/// Sums of time by place.
class PlaceTimes {
 public:
  struct Entry {
    std::uint64_t key = 0;
    PlaceId place = 0;
    double time = 0;
  };

  explicit PlaceTimes(const Places& places)
      : places_(places), times_(places.size()), is_listed_(places.size()) {}

  void add(PlaceId place, double time) {
    if (std::exchange(is_listed_[place], 1) == 0) listed_.push_back(place);
    times_[place] += time;
  }
  /// Empties this. The result is by key, has mixtures as their parts, and holds until the next call.
  std::span<const Entry> take(bool is_within_team = false);

 private:
  const Places& places_;
  std::vector<double> times_;
  std::vector<std::uint8_t> is_listed_;
  std::vector<PlaceId> listed_;
  std::vector<Entry> entries_;
};

/// Where one location was at each time, when it waited, and when it was in step with others.
class Course {
 public:
  /// Of a wait.
  struct Placed {
    PlaceId place = Places::nowhere;
    std::uint32_t site = 0;  ///< among those of the run
    double weight = 1;       ///< 0 for waiting in a team, which only passes on the costs of others
  };

  /// Takes over the events, sync points and waits. `sites` is by wait.
  Course(LinkedLocation&& location, const CallWeights& weights, const std::vector<std::uint32_t>& sites,
         Places& places);

  /// When the location was last in step with `other`, before it entered `call`.
  TraceTime in_step_since(const CallOf& call, ObjectIndex other, const LinkedRun& run);
  /// Adds the time between the two, without the waiting. Returns the range of those waits.
  std::pair<std::uint32_t, std::uint32_t> add_work(Interval during, PlaceTimes& times,
                                                   bool is_weighted = false);

  ObjectIndex index;
  std::vector<Wait> waits;
  std::vector<Placed> placed_waits;

 private:
  TraceTime begin_;
  std::vector<SyncPoint> syncs_;
  /// Made when it is needed. All that join several are under `series_bit`.
  std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> syncs_by_partner_;
  // Stretches follow each other without a gap. The last is nowhere.
  std::vector<TraceTime> begins_;
  std::vector<PlaceId> places_;
  std::vector<float> weights_;  ///< empty if all are 1
  std::size_t sync_hint_ = 0;
  std::size_t stretch_hint_ = 0;
  std::size_t wait_hint_ = 0;
};

}  // namespace headroom
