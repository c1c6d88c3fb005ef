#include "analysis/mpi/call_paths.hpp"

#include <algorithm>

namespace headroom {
namespace {

/// Goes through one location's time.
class LocationFolder {
 public:
  LocationFolder(const LocationEvents& events, const std::vector<EventRegion>& regions, CallTree& paths,
                 std::map<CallTree::NodeId, TraceTime>& times)
      : events_(events), regions_(regions), paths_(paths), times_(times) {}

  void fold() {
    for (const auto [time, region, is_enter] : events_.regions) {
      advance_to(time);
      is_enter ? enter(region) : leave(region);
    }
    // Regions that are still open end with the location's activity.
    advance_to(events_.end);
  }

 private:
  struct OpenRegion {
    RegionId region;
    CallTree::NodeId node;
  };

  CallTree::NodeId node_under_stack(RegionId region) {
    const auto [frame, is_new] = frames_.try_emplace(region);
    if (is_new) {
      const EventRegion& named = regions_[region];
      frame->second =
          paths_.intern({.name = named.name, .category = named.is_mpi() ? Category::mpi : Category::binary});
    }
    // An MPI call outside all regions has a caller all the same.
    if (stack_.empty())
      return paths_.child(regions_[region].is_mpi() ? outside() : CallTree::root, frame->second);
    return paths_.child(stack_[std::min(stack_.size(), CallPaths::deepest_path - 1) - 1].node, frame->second);
  }

  CallTree::NodeId outside() {
    if (outside_ == CallTree::root)
      outside_ = paths_.child(CallTree::root,
                              paths_.intern({.name = "[outside functions]", .category = Category::binary}));
    return outside_;
  }

  void enter(RegionId region) { stack_.push_back({region, node_under_stack(region)}); }

  /// Also ends what was entered since. A leave event that ends nothing is passed over.
  void leave(RegionId region) {
    const auto bottom =
        stack_.rbegin() + std::min<std::ptrdiff_t>(std::ssize(stack_), CallPaths::deepest_path);
    const auto open = std::ranges::find(stack_.rbegin(), bottom, region, &OpenRegion::region);
    if (open != bottom) stack_.erase(open.base() - 1, stack_.end());
  }

  void advance_to(TraceTime time) {
    for (; call_ != events_.calls.end() && call_->enter < time; ++call_) {
      count_outside_calls(call_->enter);
      const TraceTime end = std::min(call_->leave, time);
      if (end > now_) times_[node_under_stack(call_->region)] += end - std::exchange(now_, end);
      if (call_->leave > time) return;
    }
    count_outside_calls(time);
  }

  void count_outside_calls(TraceTime until) {
    if (until <= now_) return;
    const TraceTime since = std::exchange(now_, until);
    if (!stack_.empty()) {
      times_[stack_.back().node] += until - since;
      return;
    }
    while (useful_ != events_.useful.end() && useful_->end <= since) ++useful_;
    TraceTime useful = 0;
    for (auto interval = useful_; interval != events_.useful.end() && interval->begin < until; ++interval)
      useful += std::min(interval->end, until) - std::max(interval->begin, since);
    if (useful > 0) times_[outside()] += useful;
  }

  const LocationEvents& events_;
  const std::vector<EventRegion>& regions_;
  CallTree& paths_;
  std::map<CallTree::NodeId, TraceTime>& times_;

  std::map<RegionId, CallTree::FrameId> frames_;
  CallTree::NodeId outside_ = CallTree::root;
  std::vector<OpenRegion> stack_;
  std::vector<MpiCall>::const_iterator call_ = events_.calls.begin();
  std::vector<Interval>::const_iterator useful_ = events_.useful.begin();
  TraceTime now_ = 0;
};

}  // namespace

void CallPaths::add(int rank, const LocationEvents& events, const std::vector<EventRegion>& regions) {
  LocationFolder(events, regions, paths_, times_[rank]).fold();
  if (times_[rank].empty()) times_.erase(rank);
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

TracedCalls CallPaths::finish(TimeUnit unit) && {
  TracedCalls calls{std::move(paths_)};
  const TimeScale nanoseconds(unit, TimeUnit::nanoseconds);
  for (const auto& [rank, times] : times_) {
    std::map<CallTree::NodeId, CallValues> values;
    for (const auto& [node, time] : times) values[node] = {{nanoseconds(static_cast<double>(time))}};
    calls.tree.add_rank(rank, values);
    calls.ranks.insert(rank);
  }
  return calls;
}

}  // namespace headroom
