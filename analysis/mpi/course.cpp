#include "analysis/mpi/course.hpp"

#include "analysis/mpi/sorting.hpp"

namespace headroom {
namespace {

/// Nothing is known before the end of a stretch that is left out, so that is in step with all.
constexpr std::uint32_t every_partner = UINT32_MAX;

}  // namespace

std::span<const PlaceTimes::Entry> PlaceTimes::take(bool is_within_team) {
  entries_.clear();
  // Adding the parts of a mixture makes the list longer.
  for (std::size_t index = 0; index < listed_.size(); ++index) {  // NOLINT(modernize-loop-convert)
    const PlaceId place = listed_[index];
    for (const auto& [part, share] : places_[place].parts) add(part, share * times_[place]);
  }
  for (const PlaceId place : listed_) {
    if (place != Places::nowhere && places_[place].parts.empty() && times_[place] > 0)
      entries_.push_back(
          {is_within_team ? places_[place].key_in_team : places_[place].key, place, times_[place]});
    times_[place] = 0;
    is_listed_[place] = 0;
  }
  listed_.clear();
  std::ranges::sort(entries_, {}, &Entry::key);
  return entries_;
}

Course::Course(LinkedLocation&& location, const CallWeights& weights, const std::vector<std::uint32_t>& sites,
               Places& places)
    : index(location.index),
      waits(std::move(location.waits)),
      begin_(location.events.begin),
      syncs_(std::move(location.syncs)) {
  LocationEvents events = std::move(location.events);
  if (!waits.empty()) events.begin = std::min(events.begin, waits.front().enter);
  std::vector<PlaceId> mixtures;
  mixtures.reserve(events.mixtures.size());
  for (const Mixture& mixture : events.mixtures)
    mixtures.push_back(mixture.empty() ? Places::nowhere : places.of_mixture(mixture));
  const std::size_t most_stretches =
      2 * events.calls.size() + events.regions.size() + events.left_out.size() + 2;
  begins_.reserve(most_stretches);
  places_.reserve(most_stretches);
  const auto add = [&](TraceTime begin, PlaceId place, double weight) {
    begins_.push_back(begin);
    places_.push_back(place);
    if (!weights.are_all_one()) weights_.push_back(static_cast<float>(weight));
  };
  auto left_out = events.left_out.begin();
  auto wait = waits.begin();
  bool has_just_forked = false;
  fold_events(events, places, [&](PlaceId place, TraceTime begin, TraceTime end, CallIndex call) {
    if (std::exchange(has_just_forked, false)) places_.back() = place;
    if (place != Places::nowhere) return add(begin, place, weights.by_time(call));
    while (wait != waits.end() && wait->enter < begin) ++wait;
    // A worker is in the parallel region from the fork on.
    has_just_forked = wait != waits.end() && wait->is_fork() && wait->enter < end;
    if (has_just_forked || call == events.calls.size() || !events.works_outside_regions) {
      add(begin, place, 1);
      if (has_just_forked) add(wait->enter, place, 1);
      return;
    }
    TraceTime known_from = begin;
    for (; left_out != events.left_out.end() && left_out->end <= end; ++left_out)
      known_from = std::max(known_from, left_out->end);
    if (known_from > begin) add(begin, Places::nowhere, 0);
    if (call < events.mixture_before_call.size()) place = mixtures[events.mixture_before_call[call]];
    add(known_from, place != Places::nowhere ? place : places.before(events.calls[call]),
        weights.by_count(call));
  });
  add(std::max(events.begin, events.end), Places::nowhere, 0);

  for (const Interval& stretch : events.left_out) syncs_.push_back({stretch.end, no_call, every_partner});
  if (!events.left_out.empty()) merge_runs(syncs_, [](const SyncPoint& sync) { return sync.time; });
  placed_waits.reserve(waits.size());
  for (const Wait& each : waits) {
    const std::size_t later = first_above(begins_, each.enter, std::identity(), stretch_hint_);
    placed_waits.push_back({later == 0 ? Places::nowhere : places_[later - 1], sites[placed_waits.size()],
                            each.call == no_call ? 0 : weights.by_time(each.call)});
  }
}

TraceTime Course::in_step_since(const CallOf& call, ObjectIndex other, const LinkedRun& run) {
  constexpr std::size_t most_scanned = 32;
  const auto joins = [&](const SyncPoint& sync) {
    if (sync.partner == every_partner) return true;
    if (sync.call == call.call && sync.time == call.enter) return false;
    return sync.partner < SyncPoint::series_bit
               ? sync.partner == other
               : std::ranges::binary_search(run.series[sync.partner - SyncPoint::series_bit], other);
  };
  std::size_t count =
      first_above(syncs_, call.enter, [](const SyncPoint& sync) { return sync.time; }, sync_hint_);
  for (const std::size_t last = count - std::min(count, most_scanned); count > last; --count) {
    if (joins(syncs_[count - 1])) return syncs_[count - 1].time;
  }
  if (count == 0) return begin_;
  // A root or a master has many partners in turn.
  for (std::size_t place = syncs_by_partner_.empty() ? 0 : syncs_.size(); place < syncs_.size(); ++place)
    syncs_by_partner_[std::min(syncs_[place].partner, SyncPoint::series_bit)].push_back(
        static_cast<std::uint32_t>(place));
  TraceTime since = begin_;
  for (const std::uint32_t partner : {other, SyncPoint::series_bit}) {
    const std::vector<std::uint32_t>& places = syncs_by_partner_[partner];
    const auto found =
        std::find_if(std::make_reverse_iterator(std::ranges::lower_bound(places, count)), places.rend(),
                     [&](std::uint32_t place) { return syncs_[place].time < since || joins(syncs_[place]); });
    if (found != places.rend()) since = std::max(since, syncs_[*found].time);
  }
  return since;
}

std::pair<std::uint32_t, std::uint32_t> Course::add_work(Interval during, PlaceTimes& times,
                                                         bool is_weighted) {
  is_weighted = is_weighted && !weights_.empty();
  std::size_t stretch =
      std::max<std::size_t>(first_above(begins_, during.begin, std::identity(), stretch_hint_), 1) - 1;
  for (; stretch + 1 < begins_.size() && begins_[stretch] < during.end; ++stretch) {
    const TraceTime length =
        std::min(begins_[stretch + 1], during.end) - std::max(begins_[stretch], during.begin);
    times.add(places_[stretch], as_real(length) * (is_weighted ? weights_[stretch] : 1));
  }
  const std::size_t first =
      first_above(waits, during.begin - 1, [](const Wait& wait) { return wait.enter; }, wait_hint_);
  std::size_t end = first;
  for (; end < waits.size() && waits[end].enter < during.end; ++end)
    times.add(placed_waits[end].place,
              -as_real(waits[end].length) * (is_weighted ? placed_waits[end].weight : 1));
  return {static_cast<std::uint32_t>(first), static_cast<std::uint32_t>(end)};
}

}  // namespace headroom
