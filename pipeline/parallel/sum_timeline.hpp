#pragma once

#include "analysis/threads/timeline.hpp"
#include "pipeline/parallel/collectives.hpp"

namespace headroom {

/// Collective. Only the root gets the timeline of all ranks' tracks.
inline RunTimeline sum_timeline(const Ranks& ranks, ThreadTracks own) {
  const TimelineLayout layout = merged_everywhere(ranks, TimelineLayout(own));
  TimelineSums sums;
  ranks.together([&] { sums = layout.sums_of(std::move(own)); });
  reduce(ranks, sums);
  RunTimeline timeline;
  ranks.on_root([&] { timeline = layout.timeline_of(std::move(sums)); });
  return timeline;
}

}  // namespace headroom
