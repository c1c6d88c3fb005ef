#include "pipeline/parallel/recorded_waits.hpp"

#include "analysis/model/time_windows.hpp"
#include "analysis/mpi/recorded_use.hpp"
#include "pipeline/parallel/rank_team.hpp"

namespace headroom {
namespace {

/// Collective. Every rank gets the names of all places.
PlaceNames shared_place_names(const Ranks& ranks, const std::vector<RecordedRank>& recorded, const Run& run) {
  const std::set<ProbedPlace> sites = mpi_call_sites(ranks, recorded);
  std::set<ProbedPlace> places;
  for (const RecordedRank& rank : recorded) places.insert(rank.places.begin(), rank.places.end());
  reduce(ranks, places);
  PlaceNames names;
  ranks.on_root([&] { names = name_places(sites, places, *run.measured.samples, run.code); });
  broadcast(ranks, names);
  return names;
}

}  // namespace

std::set<ProbedPlace> mpi_call_sites(const Ranks& ranks, const std::vector<RecordedRank>& recorded) {
  std::set<ProbedPlace> places;
  for (const RecordedRank& rank : recorded) {
    for (const RecordedMpi::Site& site : rank.mpi.sites) places.insert(site.place);
  }
  reduce(ranks, places);
  return places;
}

void analyse_recorded_mpi(const Ranks& ranks, const std::vector<RecordedRank>& recorded, Run& run) {
  using namespace efficiency;
  const RankTeam team(ranks, "replaying " + run.input.path);
  if (team.sum(recorded.size()) == 0) return;
  const PlaceNames names = shared_place_names(ranks, recorded, run);
  RecordedEvents events(team, recorded, names);
  Places places(events);
  WaitingAnalysis waiting(team, events, events.facts(), places,
                          TimeScale(TimeUnit::nanoseconds, TimeUnit::seconds), INT64_MAX);
  WaitingOutcome outcome = gaps_of_recording(events);
  ranks.together([&] {
    const std::vector<ObjectIndex> locations = *events.own_locations();
    for (const ObjectIndex location : locations) waiting.add(location, events.read(location, INT64_MAX));
  });
  Diagnostics damage;
  for (const RecordedRank& rank : recorded) {
    outcome.paused =
        std::max(outcome.paused, static_cast<TraceTime>(TimeWindows(rank.pauses).overlap_ns(rank.mpi.span)));
    for (const auto& [peer, traffic] : rank.mpi.sent_to)
      waiting.summary.matrix[{rank.mpi.rank, peer}] = traffic;
    for (std::size_t bits = 0; bits < rank.mpi.sizes.size(); ++bits)
      waiting.summary.sizes[bits] += rank.mpi.sizes[bits];
    if (!rank.damage.empty())
      damage.add(Severity::warning, "damaged_mpi_events",
                 rank.damage + "; the totals of the MPI calls stand, but no waits are known");
  }
  outcome.paused = team.most(outcome.paused);
  reduce(ranks, damage);
  MpiSummary summary = team.analyse(waiting, true, outcome);
  std::vector<CallingThread> callers = team.to_root(calling_threads(recorded));
  ranks.on_root([&] {
    std::ranges::stable_sort(callers, {}, &CallingThread::rank);
    complete_summary(*run.measured.samples, callers, events.has_all_ranks(), outcome, summary);
    run.measured.mpi = std::move(summary);
    run.measured.info.diagnostics.merge(damage);
    run.measured.info.diagnostics.merge(outcome.diagnostics);
  });
}

}  // namespace headroom
