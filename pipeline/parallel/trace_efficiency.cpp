#include "pipeline/parallel/trace_efficiency.hpp"

#include "analysis/mpi/ideal_replay.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"

namespace headroom {
namespace {

using efficiency::Signal;

/// Collective. The end of the time in which all threads' records are there.
TraceTime complete_until(const Ranks& ranks, const Trace& trace,
                         const std::vector<ObjectIndex>& own_threads) {
  if (!efficiency::stops_short(trace)) return trace.end();
  TraceTime latest = efficiency::latest_record_begin(trace, own_threads);
  reduce(ranks, latest, [](TraceTime& lower, TraceTime higher) { lower = std::max(lower, higher); });
  broadcast(ranks, latest);
  return latest;
}

/// Collective. A rank with signals for any rank sends a parcel to all, so each can tell when none has any.
void replay_in_rounds(const Ranks& ranks, efficiency::IdealReplay& replay, Progress& progress) {
  for (bool is_running = true; is_running; progress.report(replay.fraction_done())) {
    const std::vector<std::vector<Signal>> signals = replay.advance();
    std::vector<std::string> parcels(signals.size());
    if (!std::ranges::all_of(signals, &std::vector<Signal>::empty))
      std::ranges::transform(signals, parcels.begin(), pack<std::vector<Signal>>);
    is_running = false;
    for (std::string& parcel : ranks.exchange(std::move(parcels))) {
      if (parcel.empty()) continue;
      is_running = true;
      for (const Signal& signal : unpack<std::vector<Signal>>(std::move(parcel))) replay.receive(signal);
    }
  }
}

}  // namespace

efficiency::TraceWork measure_work(const Ranks& ranks, const Trace& trace) {
  using namespace efficiency;
  Progress measuring(ranks, "measuring the threads of " + trace.source);
  const ObjectOwners owners(trace.layout, ranks.size());
  std::vector<ObjectIndex> own_threads;
  std::ranges::copy_if(
      trace.layout.objects(TraceLevel::thread), std::back_inserter(own_threads),
      [&](ObjectIndex thread) { return owners.owner(TraceLevel::thread, thread) == ranks.rank(); });

  TraceWork work{.end = complete_until(ranks, trace, own_threads)};
  CallTypes types(trace.labels);
  std::vector<MpiThread> threads =
      measure_threads(trace, own_threads, types, work, [&](double done) { measuring.report(done); });

  Progress replaying(ranks, "replaying " + trace.source);
  const auto starts = merged_everywhere(ranks, find_series_starts(trace.layout, threads, types));
  const auto survey =
      merged_everywhere(ranks, survey_collectives(trace.layout, threads, types, starts, ranks.rank()));
  IdealReplay replay(std::move(threads), {trace, types, starts, survey}, survey, owners, ranks.rank());
  replay_in_rounds(ranks, replay, replaying);
  replay.add_outcome(types, work);

  const TraceTime end = work.end;
  reduce(ranks, work);
  work.end = end;
  return work;
}

}  // namespace headroom
