#include "analysis/mpi/call_paths.hpp"

#include <algorithm>
#include <cmath>

#include "analysis/mpi/places.hpp"

namespace headroom {

void CallPaths::add(int rank, const LocationEvents& events, Places& places) {
  std::vector<TraceTime> times(places.size());
  auto useful = events.useful.begin();
  fold_events(events, places, [&](PlaceId place, TraceTime begin, TraceTime end, CallIndex) {
    if (place >= times.size()) times.resize(place + 1);
    if (place != Places::nowhere) {
      times[place] += end - begin;
      return;
    }
    while (useful != events.useful.end() && useful->end <= begin) ++useful;
    for (auto interval = useful; interval != events.useful.end() && interval->begin < end; ++interval)
      times[place] += std::min(interval->end, end) - std::max(interval->begin, begin);
  });
  node_of_place_.resize(places.size());
  for (PlaceId place = 0; place < times.size(); ++place) {
    if (times[place] > 0) times_[rank][node_of(place, places)] += times[place];
  }
}

CallTree::NodeId CallPaths::node_of(PlaceId place, const Places& places) {
  if (node_of_place_[place] != CallTree::root) return node_of_place_[place];
  const Places::Place& named = places[place];
  const bool is_mpi = named.role >= RegionRole::local;
  const bool is_runtime = named.role == RegionRole::team_barrier || named.role == RegionRole::fork;
  // An MPI call outside all regions has a caller all the same.
  const CallTree::NodeId parent =
      named.parent != Places::nowhere || is_mpi ? node_of(named.parent, places) : CallTree::root;
  return node_of_place_[place] = paths_.child(
             parent, paths_.intern({.name = place == Places::nowhere ? "[outside functions]" : named.name,
                                    .category = is_mpi       ? Category::mpi
                                                : is_runtime ? Category::openmp
                                                             : Category::binary}));
}

CallPaths CallPaths::take_ranks(const std::function<bool(int)>& test) {
  CallPaths taken;
  for (auto entry = times_.begin(); entry != times_.end();) {
    if (const auto current = entry++; test(current->first)) taken.times_.insert(times_.extract(current));
  }
  if (!taken.empty()) taken.paths_ = paths_;
  return taken;
}

void CallPaths::merge(const CallPaths& other) {
  std::vector<CallTree::NodeId> own{CallTree::root};
  for (CallTree::NodeId node = 1; node < other.paths_.size(); ++node)
    own.push_back(paths_.child(own[other.paths_[node].parent], paths_.intern(other.paths_.frame_of(node))));
  for (const auto& [rank, times] : other.times_) {
    for (const auto& [node, time] : times) times_[rank][own[node]] += time;
  }
}

TracedCalls CallPaths::finish(const TimeScale& nanoseconds) && {
  TracedCalls calls{std::move(paths_)};
  for (const auto& [rank, times] : times_) {
    std::map<CallTree::NodeId, CallValues> values;
    for (const auto& [node, time] : times)
      values[node] = {{std::round(nanoseconds(static_cast<double>(time)))}};
    calls.tree.add_rank(rank, values);
    calls.ranks.insert(rank);
  }
  return calls;
}

}  // namespace headroom
