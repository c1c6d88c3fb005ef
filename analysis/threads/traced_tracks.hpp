#pragma once

#include <optional>
#include <vector>

#include "analysis/model/events.hpp"
#include "analysis/threads/timeline.hpp"

namespace headroom {

/// The tracks of those locations of a trace that compute or call MPI.
class TracedTracks {
 public:
  /// Both must outlive this. If the trace has a span of its own, that lasts until `end`.
  TracedTracks(const TraceLayout& layout, const Events& events, TraceTime end);

  void add(ObjectIndex location, const LocationEvents& events);
  /// `span` is that of the whole trace.
  ThreadTracks finish(const Interval& span) &&;

 private:
  void add_regions(const LocationEvents& events, TrackBuilder& track) const;
  void add_callers(const LocationEvents& events, TrackBuilder& track);

  const TraceLayout& layout_;
  const Events& events_;
  std::optional<Interval> span_;
  ThreadTracks tracks_;
  std::vector<TrackLabel> region_labels_;
  std::vector<std::optional<TrackLabel>> caller_labels_;  ///< by site
};

}  // namespace headroom
