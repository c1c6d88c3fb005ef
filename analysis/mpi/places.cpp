#include "analysis/mpi/places.hpp"

namespace headroom {

PlaceId Places::before(const MpiCall& call) {
  constexpr PlaceId no_parent = UINT32_MAX;
  const auto [entry, is_new] = by_edge_.try_emplace({no_parent, call.region, call.site});
  if (is_new)
    entry->second =
        named(nowhere, "[before " + site_of(call.region, call.site).label() + "]", RegionRole::function, "");
  return entry->second;
}

PlaceId Places::of_mixture(const Mixture& mixture) {
  Place mixed;
  mixed.parts.reserve(mixture.size());
  for (const auto& [region, share] : mixture) mixed.parts.emplace_back(of_region(nowhere, region), share);
  places_.push_back(std::move(mixed));
  return size() - 1;
}

MpiSite Places::site_of(RegionId region, CallSiteId site) const {
  MpiSite named = events_.call_site(site);
  named.call = events_.regions()[region].name;
  return named;
}

PlaceId Places::find_or_add(const Edge& edge) {
  const auto [entry, is_new] = by_edge_.try_emplace(edge);
  if (!is_new) return entry->second;
  const EventRegion& region = events_.regions()[edge.region];
  const MpiSite site = region.is_mpi() ? events_.call_site(edge.site) : MpiSite();
  return entry->second = named(edge.parent, region.name, region.role, site.function + site.source);
}

PlaceId Places::named(PlaceId parent, std::string name, RegionRole role, const std::string& qualifier) {
  const std::hash<std::string> hash;
  const std::uint64_t key = mixed_in(mixed_in(places_[parent].key, hash(name)), hash(qualifier));
  const auto [entry, is_new] = by_key_.try_emplace(key, size());
  const std::uint64_t outer = places_[parent].key_in_team;
  const std::uint64_t key_in_team =
      outer != 0 || role == RegionRole::openmp ? mixed_in(outer, hash(name)) : 0;
  if (is_new) places_.push_back({parent, role, key, key_in_team, std::move(name)});
  return entry->second;
}

}  // namespace headroom
