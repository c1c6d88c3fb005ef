#include "analysis/mpi/recorded_events.hpp"

#include <ranges>

#include "analysis/loops/loop_tables.hpp"
#include "analysis/mpi/clock_offsets.hpp"
#include "analysis/mpi/preempted_gaps.hpp"
#include "analysis/threads/probed_places.hpp"

namespace headroom {
namespace {

bool is_system_header(const std::string& file) {
  return file.starts_with("/usr/") || file.find("/include/c++/") != std::string::npos;
}

/// The function that holds a place, and those inlined there that do not come from a system header.
std::vector<MpiSite> frames_at(const ProbedPlace& place, const SampledRun& run, const InspectedCode& code) {
  const auto function = run.functions.find(function_of(place));
  std::vector<MpiSite> frames{{.function = function == run.functions.end() ? "" : function->second.name}};
  const auto inspected = code.find(function_of(place));
  if (inspected == code.end()) return frames;
  for (const SourceNode* node : inspected->second.source_at(place.address)) {
    if (node->parent >= 0 && (node->function.empty() || is_system_header(node->file))) continue;
    if (node->parent >= 0) frames.push_back({.function = node->function});
    if (node->line != 0)
      frames.back().source =
          source_text({.file = node->file, .first_line = node->line, .last_line = node->line});
  }
  return frames;
}

/// Of the innermost loop around the place; 0 if there is none.
std::size_t inlining_depth_of_loop(const ProbedPlace& place, const InspectedCode& code) {
  const auto inspected = code.find(function_of(place));
  if (inspected == code.end()) return 0;
  for (const Loop& loop : inspected->second.code.loops) {
    for (const AddressRange& range : loop.own_ranges) {
      if (range.begin <= place.address && place.address < range.end) return loop.inlined_at.size();
    }
  }
  return 0;
}

RankOutline outline_of(const RecordedRank& rank, int owner) {
  const RecordedMpi& mpi = rank.mpi;
  const std::hash<std::string> hash;
  return {.rank = mpi.rank,
          .world_size = mpi.world_size,
          .owner = owner,
          .threads = static_cast<std::uint32_t>(mpi.threads.size()),
          .host = hash(rank.host),
          .clock = hash(rank.clock),
          .span = mpi.span,
          .has_events = mpi.read_events && rank.damage.empty(),
          .has_untraceable_calls = std::ranges::any_of(mpi.sites, [](const RecordedMpi::Site& site) {
            return role_of_mpi_call(site.call) == RegionRole::untraceable;
          })};
}

}  // namespace

PlaceNames name_places(const std::set<ProbedPlace>& sites, const std::set<ProbedPlace>& sampled,
                       const SampledRun& run, const InspectedCode& code) {
  PlaceNames names;
  std::set<std::string> calling_mpi;
  for (const ProbedPlace& site : sites) {
    const std::vector<MpiSite> frames = frames_at(site, run, code);
    for (const MpiSite& frame : frames) calling_mpi.insert(frame.function);
    names.sites[site] = frames.back();
  }
  for (const ProbedPlace& place : sampled) {
    const std::vector<MpiSite> frames = frames_at(place, run, code);
    std::size_t depth = std::min(inlining_depth_of_loop(place, code), frames.size() - 1);
    while (depth + 1 < frames.size() && calling_mpi.contains(frames[depth].function)) ++depth;
    names.functions[place] = frames[depth].function;
  }
  return names;
}

RecordedEvents::RecordedEvents(const Team& team, const std::vector<RecordedRank>& ranks,
                               const PlaceNames& names)
    : names_(names) {
  for (const RecordedRank& rank : ranks) {
    own_[rank.mpi.rank] = &rank;
    outlines_.push_back(outline_of(rank, team.rank()));
  }
  outlines_ = team.everywhere(std::move(outlines_));
  std::ranges::sort(outlines_, {}, &RankOutline::rank);
  std::map<std::uint64_t, std::uint32_t> clock_of_host;
  for (const RankOutline& rank : outlines_) {
    first_location_[rank.rank] = static_cast<ObjectIndex>(facts_.size());
    facts_.insert(
        facts_.end(), rank.threads,
        {rank.owner, rank.rank, 0, clock_of_host.try_emplace(rank.host, clock_of_host.size()).first->second});
    std::uint64_t& origin_ns = origin_ns_of_clock_.try_emplace(rank.clock, UINT64_MAX).first->second;
    origin_ns = std::min(origin_ns, rank.span.begin_ns);
  }
  has_all_events_ = has_all_ranks() && std::ranges::all_of(outlines_, &RankOutline::has_events);
}

bool RecordedEvents::has_all_ranks() const {
  int next = 0;
  return std::ranges::all_of(outlines_, [&](const RankOutline& rank) {
    return rank.rank == next++ && rank.world_size == std::ssize(outlines_) && rank.threads > 0;
  });
}

std::optional<std::vector<ObjectIndex>> RecordedEvents::own_locations() const {
  std::vector<ObjectIndex> locations;
  for (const auto& [number, rank] : own_) {
    for (ObjectIndex thread = 0; thread < rank->mpi.threads.size(); ++thread)
      locations.push_back(first_location_.at(number) + thread);
  }
  return locations;
}

RegionId RecordedEvents::region_named(const std::string& name, RegionRole role) {
  const auto [entry, is_new] = region_of_name_.try_emplace({name, role}, regions_.size());
  if (is_new) regions_.push_back({name, role});
  return entry->second;
}

Mixture RecordedEvents::mixture_of(const RecordedRank& rank, const RecordedRank::Thread& thread,
                                   const GapSamples& pool) {
  constexpr double periods_of_wider_pool = 2;
  if (pool.wider == GapSamples::no_pool) return {};
  const auto sum_of = [](const GapSamples& samples) {
    double sum = 0;
    for (const auto& [place, periods] : samples.periods) sum += periods;
    return sum;
  };
  const GapSamples& wider = thread.pools[pool.wider];
  const double all = sum_of(pool) + periods_of_wider_pool;
  std::map<std::string, double> shares;
  for (const auto& [samples, scale] :
       {std::pair(&pool, 1 / all), std::pair(&wider, periods_of_wider_pool / all / sum_of(wider))}) {
    for (const auto& [place, periods] : samples->periods)
      shares[names_.functions.at(rank.places[place])] += scale * periods;
  }
  Mixture mixture;
  mixture.reserve(shares.size());
  for (const auto& [function, share] : shares)
    mixture.emplace_back(region_named(function, RegionRole::function), share);
  return mixture;
}

LocationEvents RecordedEvents::read(ObjectIndex location, TraceTime) {
  const RecordedRank& rank = *own_.at(facts_[location].task);
  const std::size_t thread = location - first_location_.at(rank.mpi.rank);
  std::vector<std::pair<RegionId, CallSiteId>> ids;
  for (const auto& [call, place] : rank.mpi.sites) {
    const auto [site, is_new] = site_of_place_.try_emplace(place, sites_.size());
    if (is_new) sites_.push_back(names_.sites.at(place));
    ids.emplace_back(region_named(call, role_of_mpi_call(call)), site->second);
  }
  LocationEvents events;
  if (has_all_events_) {
    if (decoded_.first != &rank || thread == 0) decoded_ = {&rank, rank.mpi.read_events()};
    events = std::move(decoded_.second[thread]);
    for (MpiCall& call : events.calls) std::tie(call.region, call.site) = ids[call.site];
    add_course(rank, thread, events);
  }
  for (const auto& [key, total] : rank.mpi.threads[thread].totals) events.totals[ids[key.second]] = total;
  return events;
}

void RecordedEvents::add_course(const RecordedRank& rank, std::size_t thread, LocationEvents& events) {
  const auto origin = static_cast<TraceTime>(origin_ns_of_clock_.at(std::hash<std::string>()(rank.clock)));
  const TimeSpan& span = rank.mpi.span;
  for (const TimeSpan& pause : rank.pauses) {
    if (pause.end_ns > span.begin_ns && pause.begin_ns < span.end_ns)
      events.left_out.push_back({static_cast<TraceTime>(pause.begin_ns),
                                 static_cast<TraceTime>(std::min(pause.end_ns, span.end_ns))});
  }
  std::ranges::sort(events.left_out, {}, &Interval::end);
  events.begin = events.end = static_cast<TraceTime>(span.begin_ns);
  for (MpiCall& call : events.calls) {
    if (regions_[call.region].role == RegionRole::start_or_end &&
        !regions_[call.region].name.ends_with("Finalize"))
      call.enter = call.leave;
    events.end = std::max(events.end, call.leave);
  }
  if (thread == 0) events.end = std::max(events.end, static_cast<TraceTime>(span.end_ns));
  ClockCorrection(std::vector<ClockCorrection::Knot>{{0, -origin}}).apply_to(events);
  for (auto* ends : {&events.sends, &events.receives}) {
    for (MessageEnd& end : *ends) end.peer = first_location_.at(static_cast<int>(end.peer));
  }
  const RecordedRank::Thread& sampled = rank.threads[thread];
  for (const GapSamples& pool : sampled.pools) events.mixtures.push_back(mixture_of(rank, sampled, pool));
  events.mixture_before_call = sampled.pool_before_call;
  add_preemption(sampled, events);
}

/// A gap in which the thread was preempted gets its pool's mixture with that as a further part.
void RecordedEvents::add_preemption(const RecordedRank::Thread& thread, LocationEvents& events) {
  std::map<std::pair<std::uint32_t, std::uint8_t>, std::uint32_t> mixture_of_pool_and_pct;
  for (std::size_t call = 0; call < thread.preempted_pct_before_call.size(); ++call) {
    const std::uint8_t pct = thread.preempted_pct_before_call[call];
    const std::uint32_t pool = thread.pool_before_call[call];
    // Code without samples has no name with which to share a mixture.
    if (pct == 0 || (pct < 100 && events.mixtures[pool].empty())) continue;
    const auto [entry, is_new] = mixture_of_pool_and_pct.try_emplace({pool, pct}, events.mixtures.size());
    events.mixture_before_call[call] = entry->second;
    if (!is_new) continue;
    Mixture mixture = events.mixtures[pool];
    for (auto& [function, share] : mixture) share *= 1 - pct / 100.0;
    mixture.emplace_back(region_named(std::string(preempted_name), RegionRole::function), pct / 100.0);
    events.mixtures.push_back(std::move(mixture));
  }
}

}  // namespace headroom
