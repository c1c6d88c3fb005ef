#pragma once

#include <algorithm>
#include <string>
#include <unordered_map>
#include <vector>

#include "analysis/model/events.hpp"

// Events fold into call paths. The time between two events is exclusive time of the innermost region:
//
//   time      0    10   20        40   50   60      main                  10
//   regions   |--------- main ---------|            main/halo             20
//                  |------ halo -------|            main/halo/MPI_Recv    20
//   calls               |MPI_Recv-|                 nowhere               10

namespace headroom {

using PlaceId = std::uint32_t;

/// Mixes `value` into `hash`.
inline std::uint64_t mixed_in(std::uint64_t hash, std::uint64_t value) {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  hash = (hash ^ value) * golden_ratio;
  return hash ^ hash >> 29;
}

/// The call paths that one rank has met.
class Places {
 public:
  /// The parent of all outermost places.
  static constexpr PlaceId nowhere = 0;
  /// A region that is nested deeper is listed at this depth.
  static constexpr std::size_t deepest_path = 256;

  struct Place {
    PlaceId parent = nowhere;  ///< comes before it
    RegionRole role = RegionRole::function;
    std::uint64_t key = 0;  ///< the same on all ranks
    /// The same without the path to the outermost OpenMP region, which only the master has; else 0.
    std::uint64_t key_in_team = 0;
    std::string name;
    /// If not empty, it stands for these places, with shares that add up to 1.
    std::vector<std::pair<PlaceId, double>> parts;
  };

  /// `events` must outlive this.
  explicit Places(const Events& events) : events_(events) {}

  PlaceId of_region(PlaceId parent, RegionId region, CallSiteId site = 0) {
    const Edge edge{parent, region, site};
    auto& [recent_edge, place] = recent_[edge(edge) % recent_.size()];
    if (place == nowhere || recent_edge != edge) place = find_or_add(recent_edge = edge);
    return place;
  }
  /// For code of which no more is known than that it runs before this call.
  PlaceId before(const MpiCall& call);
  PlaceId of_mixture(const Mixture& mixture);
  MpiSite site_of(RegionId region, CallSiteId site) const;

  PlaceId size() const { return static_cast<PlaceId>(places_.size()); }
  const Place& operator[](PlaceId place) const { return places_[place]; }

 private:
  struct Edge {
    PlaceId parent;
    RegionId region;
    CallSiteId site;

    bool operator==(const Edge&) const = default;
    std::size_t operator()(const Edge& edge) const {
      return mixed_in(std::uint64_t{edge.parent} << 32 | edge.region, std::uint64_t{edge.site} << 16) >> 20;
    }
  };

  PlaceId find_or_add(const Edge& edge);
  PlaceId named(PlaceId parent, std::string name, RegionRole role, const std::string& qualifier);

  const Events& events_;
  std::vector<Place> places_{1};
  std::array<std::pair<Edge, PlaceId>, 512> recent_{};
  std::unordered_map<Edge, PlaceId, Edge> by_edge_;
  std::unordered_map<std::uint64_t, PlaceId> by_key_;
};

/// Calls `visit(place, begin, end, call)` for each stretch of one location's time, in order and without
/// gaps. `call` is the MPI call that holds the stretch or else the next, which may be past the last.
void fold_events(const LocationEvents& events, Places& places, auto visit) {
  struct OpenRegion {
    RegionId region;
    PlaceId place;
  };
  std::vector<OpenRegion> stack;
  const auto under_stack = [&](RegionId region, CallSiteId site) {
    const std::size_t depth = std::min(stack.size(), Places::deepest_path - 1);
    return places.of_region(depth == 0 ? Places::nowhere : stack[depth - 1].place, region, site);
  };
  TraceTime now = events.begin;
  CallIndex next = 0;
  const auto pass_outside_calls = [&](TraceTime until) {
    if (until > now)
      visit(stack.empty() ? Places::nowhere : stack.back().place, std::exchange(now, until), until, next);
  };
  const auto advance_to = [&](TraceTime time) {
    for (; next < events.calls.size() && events.calls[next].enter < time; ++next) {
      const MpiCall& call = events.calls[next];
      pass_outside_calls(call.enter);
      const TraceTime end = std::min(call.leave, time);
      if (end > now) visit(under_stack(call.region, call.site), std::exchange(now, end), end, next);
      if (call.leave > time) return;
    }
    pass_outside_calls(time);
  };
  for (const auto [time, region, is_enter] : events.regions) {
    advance_to(time);
    if (is_enter) {
      stack.push_back({region, under_stack(region, 0)});
      continue;
    }
    // A leave also ends what was entered since. One that ends nothing is passed over.
    const auto bottom = stack.rbegin() + std::min<std::ptrdiff_t>(std::ssize(stack), Places::deepest_path);
    const auto open = std::ranges::find(stack.rbegin(), bottom, region, &OpenRegion::region);
    if (open != bottom) stack.erase(open.base() - 1, stack.end());
  }
  // Regions that are still open end with the location's activity.
  advance_to(events.end);
}

}  // namespace headroom
