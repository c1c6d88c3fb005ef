#include "analysis/threads/traced_tracks.hpp"

#include <algorithm>
#include <utility>

namespace headroom {
namespace {

/// Events may lie before the origin of their trace's clock.
std::uint64_t track_ticks(TraceTime time) {
  return static_cast<std::uint64_t>(time) + (std::uint64_t{1} << 62);
}

TimeSpan track_span(const Interval& span) { return {track_ticks(span.begin), track_ticks(span.end)}; }

/// A row of the table takes about as long to make, store and draw as ten events take to analyse. So the rows
/// stay a small part of a large trace's analysis, and under a tenth of a second for a small one.
std::size_t affordable_cells(std::size_t events) { return std::max<std::size_t>(events / 256, 1 << 16); }

}  // namespace

TracedTracks::TracedTracks(const TraceLayout& layout, const Events& events, TraceTime end)
    : layout_(layout), events_(events) {
  if (events.traits().has_span) span_ = Interval{0, end};
}

void TracedTracks::add(ObjectIndex location, const LocationEvents& events) {
  if (events.end <= events.begin || (events.useful.empty() && events.calls.empty())) return;
  const std::vector<EventRegion>& regions = events_.regions();
  while (region_labels_.size() < regions.size())
    region_labels_.push_back(tracks_.names.label_of(regions[region_labels_.size()].name));

  const TimeSpan span = track_span(span_.value_or(Interval{events.begin, events.end}));
  const std::size_t threads = layout_.count(TraceLevel::thread);
  const std::size_t cells = affordable_cells(threads * (events.regions.size() + 2 * events.calls.size()));
  TrackBuilder track(span, track_bin_bits(span, threads, std::min(cells, tracks_.most_cells)));
  track.add_state(TrackState::alive, track_ticks(events.begin), track_ticks(events.end));
  for (const auto [begin, end] : events.useful)
    track.add_state(TrackState::work, track_ticks(begin), track_ticks(end));
  for (const MpiCall& call : events.calls) {
    track.add_state(TrackState::mpi, track_ticks(call.enter), track_ticks(call.leave));
    track.add_call(region_labels_[call.region], track_ticks(call.enter), track_ticks(call.leave));
  }
  events.regions.empty() ? add_callers(events, track) : add_regions(events, track);

  const ObjectIndex task = layout_.containing(TraceLevel::thread, location, TraceLevel::task);
  const ObjectIndex first = layout_.within(TraceLevel::task, task, TraceLevel::thread).front();
  tracks_.threads.push_back(
      {.rank = static_cast<int>(task), .tid = location - first + 1, .sums = std::move(track).finish()});
}

ThreadTracks TracedTracks::finish(const Interval& span) && {
  tracks_.spans[""] = track_span(span);
  return std::move(tracks_);
}

/// Time in MPI and in the OpenMP runtime counts for the function around it.
void TracedTracks::add_regions(const LocationEvents& events, TrackBuilder& track) const {
  constexpr std::ptrdiff_t deepest_search = 256;
  struct OpenRegion {
    RegionId region = UINT32_MAX;
    bool is_runtime = false;
    TrackLabel function = unknown_label;
  };
  const std::vector<EventRegion>& regions = events_.regions();
  std::vector<OpenRegion> stack(1);
  TraceTime now = events.begin;
  const auto advance_to = [&](TraceTime time) {
    if (time <= now) return;
    const std::uint64_t begin = track_ticks(std::exchange(now, time));
    track.add_function(stack.back().function, begin, track_ticks(time));
    if (stack.back().is_runtime) track.add_state(TrackState::runtime, begin, track_ticks(time));
  };
  for (const auto [time, region, is_enter] : events.regions) {
    advance_to(time);
    if (is_enter) {
      const bool is_runtime = regions[region].role > RegionRole::openmp;
      stack.push_back({region, is_runtime, is_runtime ? stack.back().function : region_labels_[region]});
      continue;
    }
    // A leave also ends what was entered since. One that ends nothing is passed over.
    const auto bottom = stack.rbegin() + std::min(std::ssize(stack) - 1, deepest_search);
    const auto open = std::ranges::find(stack.rbegin(), bottom, region, &OpenRegion::region);
    if (open != bottom) stack.erase(open.base() - 1, stack.end());
  }
  advance_to(events.end);
}

/// Without regions, the function is known only during a call whose site the trace names.
void TracedTracks::add_callers(const LocationEvents& events, TrackBuilder& track) {
  if (std::ranges::all_of(events.calls, [](const MpiCall& call) { return call.site == 0; })) return;
  TraceTime now = events.begin;
  for (const MpiCall& call : events.calls) {
    if (call.site >= caller_labels_.size()) caller_labels_.resize(call.site + std::size_t{1});
    std::optional<TrackLabel>& caller = caller_labels_[call.site];
    if (!caller) caller = tracks_.names.label_of(events_.call_site(call.site).function);
    track.add_function(unknown_label, track_ticks(std::exchange(now, call.leave)), track_ticks(call.enter));
    track.add_function(*caller, track_ticks(call.enter), track_ticks(call.leave));
  }
  track.add_function(unknown_label, track_ticks(now), track_ticks(events.end));
}

}  // namespace headroom
