#pragma once

#include <set>

#include "analysis/model/sampled_code.hpp"
#include "analysis/mpi/between_calls.hpp"
#include "analysis/mpi/links.hpp"

namespace headroom {

struct PlaceNames {
  std::map<ProbedPlace, MpiSite> sites;  ///< without their `call`
  std::map<ProbedPlace, std::string> functions;

  void serialize(auto& archive) { archive(sites, functions); }
};

/// Where code is inlined, a sampled place counts for the function that has its loop, so that small helpers do
/// not take the blame. If that function also calls MPI, it counts for the one that is inlined there.
PlaceNames name_places(const std::set<ProbedPlace>& sites, const std::set<ProbedPlace>& sampled,
                       const SampledRun& run, const InspectedCode& code);

/// What all ranks of the analysis know of a recorded rank. Times are on its own clock.
struct RankOutline {
  int rank = 0;
  int world_size = 0;
  int owner = 0;
  std::uint32_t threads = 0;
  std::uint64_t host = 0;  ///< these two are hashes
  std::uint64_t clock = 0;
  TimeSpan span;
  bool has_events = false;
  bool has_untraceable_calls = false;
};

/// The recorded ranks that one rank of the analysis has read, as events. The locations are the threads that
/// call MPI, by rank. Times are nanoseconds from the first return of MPI_Init, and that call itself takes
/// none.
class RecordedEvents : public Events {
 public:
  /// Collective. `ranks` and `names` must outlive this.
  RecordedEvents(const Team& team, const std::vector<RecordedRank>& ranks, const PlaceNames& names);

  EventTraits traits() const override { return {.has_numbers = true}; }
  std::optional<std::vector<ObjectIndex>> own_locations() const override;
  LocationEvents read(ObjectIndex location, TraceTime end) override;
  const std::vector<EventRegion>& regions() const override { return regions_; }
  MpiSite call_site(CallSiteId site) const override { return sites_[site]; }

  const std::vector<LocationFacts>& facts() const { return facts_; }
  /// Of all ranks of the program that were recorded, in order.
  const std::vector<RankOutline>& outlines() const { return outlines_; }
  bool has_all_ranks() const;
  /// If not, read() gives only the totals.
  bool has_all_events() const { return has_all_events_; }

 private:
  RegionId region_named(const std::string& name, RegionRole role);
  Mixture mixture_of(const RecordedRank& rank, const RecordedRank::Thread& thread, const GapSamples& pool);
  void add_course(const RecordedRank& rank, std::size_t thread, LocationEvents& events);
  void add_preemption(const RecordedRank::Thread& thread, LocationEvents& events);

  const PlaceNames& names_;
  std::map<int, const RecordedRank*> own_;
  std::vector<RankOutline> outlines_;
  std::vector<LocationFacts> facts_;
  std::map<int, ObjectIndex> first_location_;
  std::map<std::uint64_t, std::uint64_t> origin_ns_of_clock_;
  bool has_all_events_ = false;
  std::vector<EventRegion> regions_;
  std::map<std::pair<std::string, RegionRole>, RegionId> region_of_name_;
  std::vector<MpiSite> sites_{1};
  std::map<ProbedPlace, CallSiteId> site_of_place_;
  /// The threads of a rank are decoded together.
  std::pair<const RecordedRank*, std::vector<LocationEvents>> decoded_;
};

}  // namespace headroom
