#include "analysis/mpi/call_weights.hpp"

namespace headroom {
namespace {

/// Of one site: an amount in its first calls, and in the later ones.
struct Strata {
  std::array<double, 2> amounts{};

  double weight(bool is_later, double total) const {
    const auto [first, later] = amounts;
    if (later > 0) return is_later ? std::max(total - first, 0.0) / later : 1;
    return first > 0 ? total / first : 1;
  }
};

}  // namespace

CallWeights::CallWeights(const LinkedRun& run, const LinkedLocation& location, bool is_thinned) {
  const LocationEvents& events = location.events;
  const auto counts = [&](RegionId region) { return run.regions[region].role != RegionRole::start_or_end; };
  for (const auto& [key, total] : events.totals) in_mpi += counts(key.first) ? total.time : 0;
  for (CallIndex index = 0; index < events.calls.size(); ++index) {
    const MpiCall& call = events.calls[index];
    if (counts(call.region) && !location.lacks_partner[index]) analysed += call.leave - call.enter;
  }
  if (!is_thinned) return;

  struct Site {
    std::uint32_t calls = 0;
    Strata time, count;
  };
  std::map<std::pair<RegionId, CallSiteId>, Site> sites;
  for (CallIndex index = 0; index < events.calls.size(); ++index) {
    const MpiCall& call = events.calls[index];
    Site& site = sites[{call.region, call.site}];
    const bool is_later = site.calls++ >= calls_always_kept;
    site.count.amounts[is_later] += 1;
    if (!location.lacks_partner[index]) site.time.amounts[is_later] += as_real(call.leave - call.enter);
  }
  for (const auto& [key, total] : events.totals) {
    const Site& site = sites[key];
    if (counts(key.first) && site.time.amounts == std::array<double, 2>{}) in_unknown_sites += total.time;
  }
  for (auto& [key, site] : sites) site.calls = 0;
  by_time_.reserve(events.calls.size());
  by_count_.reserve(events.calls.size());
  for (CallIndex index = 0; index < events.calls.size(); ++index) {
    const std::pair key(events.calls[index].region, events.calls[index].site);
    Site& site = sites[key];
    const bool is_later = site.calls++ >= calls_always_kept;
    const CallTotal total = events.totals.contains(key) ? events.totals.at(key) : CallTotal();
    by_time_.push_back(location.lacks_partner[index]
                           ? 0
                           : static_cast<float>(site.time.weight(is_later, as_real(total.time))));
    by_count_.push_back(static_cast<float>(site.count.weight(is_later, as_real(total.calls))));
  }
}

}  // namespace headroom
