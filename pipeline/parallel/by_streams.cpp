#include "pipeline/parallel/by_streams.hpp"

#include "analysis/mpi/trace_use.hpp"
#include "analysis/threads/traced_tracks.hpp"
#include "io/importer/trace_importer.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/rank_team.hpp"
#include "pipeline/parallel/sum_timeline.hpp"
#include "pipeline/parallel/views.hpp"
#include "stages/views.hpp"

namespace headroom {
namespace {

/// Collective. A tracer may set each task's clock, so each task counts as having its own.
std::vector<LocationFacts> location_facts(const Team& team, const TraceLayout& layout,
                                          const std::vector<ObjectIndex>& own) {
  std::vector<LocationFacts> facts;
  facts.reserve(layout.count(TraceLevel::thread));
  for (const ObjectIndex location : layout.objects(TraceLevel::thread)) {
    const ObjectIndex task = layout.containing(TraceLevel::thread, location, TraceLevel::task);
    facts.push_back({0, static_cast<int>(task),
                     layout.containing(TraceLevel::task, task, TraceLevel::application), task});
  }
  struct Owned {
    ObjectIndex location;
    int owner;
  };
  std::vector<Owned> owned;
  owned.reserve(own.size());
  for (const ObjectIndex location : own) owned.push_back({location, team.rank()});
  for (const auto [location, owner] : team.everywhere(std::move(owned))) facts[location].owner = owner;
  return facts;
}

/// Collective. The threads of a measured rank may have several owners, so its paths first go to one of them.
TracedCalls merge_call_paths(const Ranks& ranks, const Trace& trace, CallPaths paths) {
  const ObjectOwners owners(trace.layout, ranks.size());
  std::vector<CallPaths> outgoing(ranks.size());
  for (int rank = 0; rank < ranks.size(); ++rank) {
    if (rank == ranks.rank()) continue;
    outgoing[rank] = paths.take_ranks([&](int task) { return owners.owner(TraceLevel::task, task) == rank; });
  }
  for (const CallPaths& arrived : all_to_all(ranks, std::move(outgoing))) paths.merge(arrived);
  TracedCalls calls = std::move(paths).finish(trace.scale_to(TimeUnit::nanoseconds));
  reduce(ranks, calls);
  return calls;
}

/// Collective. Fills the root's `run.calls`, `run.work`, timeline and summary of MPI; the other ranks get
/// only the work's `end`.
void measure_events(const Ranks& ranks, Trace& trace, Events& events, Run& run) {
  using namespace efficiency;
  Progress progress(ranks, "measuring the threads of " + trace.source);
  const RankTeam team(ranks, "replaying " + trace.source);
  const EventTraits traits = events.traits();
  ranks.together([&] { check_sums_fit(trace); });
  const std::vector<ObjectIndex> locations =
      events.own_locations().value_or(ObjectOwners(trace.layout, ranks.size()).threads_of(ranks.rank()));
  const std::vector<LocationFacts> facts = location_facts(team, trace.layout, locations);
  TraceTime end = 0;
  for (const ObjectIndex location : locations) end = std::max(end, events.complete_until(location));
  end = team.most(end);

  TraceWork& work = run.work.emplace();
  Places places(events);
  CallPaths paths;
  TracedTracks tracks(trace.layout, events, end);
  WaitingAnalysis waiting(team, events, facts, places, trace.scale_to(TimeUnit::seconds), end);
  ranks.together([&] {
    for (const ObjectIndex location : locations) {
      LocationEvents found = events.read(location, end);
      work.add(location, found, events.regions());
      if (traits.has_functions) paths.add(facts[location].task, found, places);
      tracks.add(location, found);
      add_messages(found.sends, facts, facts[location].task, waiting.summary);
      waiting.add(location, std::move(found));
      progress.report((location + 1.0) / trace.layout.count(TraceLevel::thread));
    }
  });
  work.notes = events.notes();
  reduce(ranks, work);
  TraceTime begin = traits.has_span ? 0 : std::min(work.active.begin, work.active.end);
  work.end = traits.has_span ? end : work.active.end - begin;
  broadcast(ranks, begin);
  broadcast(ranks, work.end);
  if (!traits.has_span) {
    trace.last_record_time = work.end;
    run.measured.info.elapsed_s = trace.seconds(work.end);
    ranks.together([&] { check_sums_fit(trace); });
  }
  if (traits.has_functions) run.calls = merge_call_paths(ranks, trace, std::move(paths));
  run.timeline = sum_timeline(ranks, std::move(tracks).finish({begin, begin + work.end}));

  WaitingOutcome outcome{.messages_gap = work.notes.messages_gap};
  std::tie(outcome.waits_gap, outcome.replay_gap) = gaps_of_trace(trace, work);
  for (std::string* gap : {&outcome.waits_gap, &outcome.messages_gap, &outcome.replay_gap})
    broadcast(ranks, *gap);
  MpiSummary& summary = run.measured.mpi.emplace(team.analyse(waiting, false, outcome));
  if (!ranks.is_root()) return;
  // The factors are of the corrected times. A trace with a span of its own keeps that, and ends as it did.
  const Interval span = outcome.corrected_span.value_or(Interval{begin, begin + work.end});
  const TraceTime total = traits.has_span ? work.end : span.end - span.begin;
  complete_summary(trace, work, total, total - (span.end - outcome.ideal_end), summary);
  outcome.describe(summary);
  run.measured.info.diagnostics.merge(work.notes.diagnostics);
  run.measured.info.diagnostics.merge(outcome.diagnostics);
  if (work.notes.diagnostics.contains("damaged_location"))
    run.measured.info.elapsed_gap = work.notes.times_gap;
  if (work.notes.records > 0) run.measured.info.summary["events"] = std::to_string(work.notes.records);
}

/// Collective. Only the root gets the times of all CPUs.
tasks::CpuTimes measure_cpus(const Ranks& ranks, const CpuTrace& cpus) {
  ranks.together([&] { check_sums_fit(*cpus.trace); });
  tasks::CpuTimes times;
  for (const ObjectIndex row : ObjectOwners(cpus.trace->layout, ranks.size()).threads_of(ranks.rank()))
    tasks::measure_cpu(cpus, row, times);
  reduce(ranks, times);
  return times;
}

/// Collective. Only the root gets the tables; all learn whether a timeline is blank.
StoredView evaluate_view(const Ranks& ranks, const std::string& view, const views::ViewPlan& plan,
                         const Trace& trace) {
  if (plan.histogram()) return stored_histogram(view, plan, trace, evaluate_histogram(ranks, plan, trace));
  Progress progress(ranks, plan.title());
  views::ViewRows rows = shared_rows(ranks, plan, trace);
  BinnedRows binned = bin_timeline(plan, trace, rows, [&](double done) { progress.report(done); });
  reduce(ranks, binned);
  StoredView stored = stored_timeline(view, plan, trace, binned);
  broadcast(ranks, stored.is_blank);
  return stored;
}

}  // namespace

std::vector<ViewConfig> chosen_views(const Ranks& ranks, const AnalysisOptions& options) {
  std::vector<ViewConfig> configs;
  configs.reserve(options.view_files.size());
  for (const std::string& path : options.view_files) configs.push_back(read_cfg(ranks, path));
  return configs;
}

void read_by_streams(const Ranks& ranks, TraceImporter& importer, const std::vector<ViewConfig>& chosen,
                     const AnalysisOptions& options, Run& run) {
  std::optional<TraceViews> views;
  const auto select = [&](const TraceHeader& header) {
    return views.emplace(chosen, importer.default_views(), header).records();
  };
  Measurement& measured = run.measured;
  measured = read_trace(ranks, importer, run.input, {select, options.has_thread_rows, true});
  if (!measured.trace) {
    if (!chosen.empty())
      measured.info.diagnostics.add(Severity::warning, "failed_view",
                                    measured.trace_gap + ", so it has no views");
    return;
  }
  Trace& trace = *measured.trace;
  if (measured.events) measure_events(ranks, trace, *measured.events, run);
  if (measured.cpus) run.cpu_times = measure_cpus(ranks, *measured.cpus);
  if (measured.cpus && measured.cpus->trace != measured.trace) measured.cpus->trace->records = TraceRecords();

  // The views of a trace that stops short end with its records.
  const TraceTime declared_end = trace.declared_end;
  if (run.work && run.work->end < trace.end()) trace.declared_end = trace.last_record_time;
  run.views = views->tables(run.id, trace, [&](const std::string& view, const views::ViewPlan& plan) {
    return evaluate_view(ranks, view, plan, trace);
  });
  trace.declared_end = declared_end;
}

}  // namespace headroom
