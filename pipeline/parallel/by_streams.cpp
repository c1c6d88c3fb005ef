#include "pipeline/parallel/by_streams.hpp"

#include "analysis/mpi/ideal_replay.hpp"
#include "io/importer/trace_importer.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"
#include "pipeline/parallel/views.hpp"
#include "stages/views.hpp"

namespace headroom {
namespace efficiency {

/// As one block of bytes, which is ten times as fast as by members.
void serialize(auto& archive, Batch& batch) {
  std::size_t size = batch.actions.size();
  archive(batch.location, size);
  batch.actions.resize(size);
  archive(cereal::binary_data(batch.actions.data(), size * sizeof(Action)));
}

}  // namespace efficiency

namespace {

/// Collective. Each item goes to the rank `rank_of(item)`.
template <class Item>
std::vector<Item> route(const Ranks& ranks, std::vector<Item> items, auto rank_of) {
  if (ranks.size() == 1) return items;
  std::vector<std::vector<Item>> by_rank(ranks.size());
  for (Item& item : std::exchange(items, {})) by_rank[rank_of(item)].push_back(std::move(item));
  for (std::vector<Item>& arrived : all_to_all(ranks, std::move(by_rank)))
    std::ranges::move(arrived, std::back_inserter(items));
  return items;
}

/// Collective. Settles the drafts of this rank's `locations`, and has the root play all.
void replay(const Ranks& ranks, const Trace& trace, std::vector<ObjectIndex> locations,
            efficiency::Scripts& scripts, const efficiency::DraftSurvey& drafts,
            efficiency::TraceWork& work) {
  using namespace efficiency;
  Progress progress(ranks, "replaying " + trace.source);
  const ObjectOwners owners(trace.layout, ranks.size());
  const auto owner = [&](ObjectIndex location) { return owners.owner(TraceLevel::thread, location); };
  const CollectiveSurvey collectives = merged_everywhere(ranks, scripts.survey_collectives(drafts));
  scripts.settle_collectives(drafts, collectives);
  BlockingSends immediate = scripts.settle_receives(
      route(ranks, scripts.blocking_sends(), [&](const auto& send) { return owner(send.first.receiver); }));
  scripts.settle_sends(
      route(ranks, std::move(immediate), [&](const auto& send) { return owner(send.first.sender); }));

  IdealReplay player(drafts, ranks.is_root() ? collectives : CollectiveSurvey());
  std::map<ObjectIndex, std::size_t> actions_sent;
  do {
    std::vector<Batch> batches;
    for (const ObjectIndex location : locations) {
      if (owner(location) != ranks.rank()) continue;
      const std::vector<Action>& script = scripts.actions(location);
      const auto rest = std::span(script).subspan(actions_sent[location]);
      const auto batch = rest.first(std::min(batch_size(script.size(), drafts), rest.size()));
      batches.push_back({location, {batch.begin(), batch.end()}});
      actions_sent[location] += batch.size();
    }
    for (const Batch& batch : route(ranks, std::move(batches), [](const Batch&) { return 0; }))
      player.add(batch);
    locations = player.advance();
    broadcast(ranks, locations);
    progress.report(player.fraction_done());
  } while (!locations.empty());
  if (ranks.is_root()) player.add_outcome(work);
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
  TracedCalls calls = std::move(paths).finish(trace.unit);
  reduce(ranks, calls);
  return calls;
}

/// Collective. Fills the root's `run.calls` and `run.work`; the other ranks get only the work's `end`.
void measure_events(const Ranks& ranks, const Trace& trace, Events& events, Run& run) {
  using namespace efficiency;
  Progress progress(ranks, "measuring the threads of " + trace.source);
  ranks.together([&] { check_sums_fit(trace); });
  const std::vector<ObjectIndex> locations =
      ObjectOwners(trace.layout, ranks.size()).threads_of(ranks.rank());
  TraceTime end = 0;
  for (const ObjectIndex location : locations) end = std::max(end, events.complete_until(location));
  end = std::ranges::max(gather_all(ranks, end));

  TraceWork& work = run.work.emplace();
  const bool has_functions = events.has_functions();
  CallPaths paths;
  Scripts scripts(trace.layout, events.regions());
  for (const ObjectIndex location : locations) {
    const LocationEvents found = events.read(location, end);
    work.add(location, found, events.regions());
    scripts.draft(location, found, false);
    const ObjectIndex task = trace.layout.containing(TraceLevel::thread, location, TraceLevel::task);
    if (has_functions) paths.add(static_cast<int>(task), found, events.regions());
    progress.report((location + 1.0) / trace.layout.count(TraceLevel::thread));
  }
  reduce(ranks, work);
  work.end = end;
  if (has_functions) run.calls = merge_call_paths(ranks, trace, std::move(paths));
  const DraftSurvey drafts = merged_everywhere(ranks, scripts.survey());
  if (drafts.has_synchronous_sends) {
    for (const ObjectIndex location : locations) scripts.draft(location, events.read(location, end), true);
  }
  if (!drafts.call_names.empty()) replay(ranks, trace, locations, scripts, drafts, work);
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
