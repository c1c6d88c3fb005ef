#include "pipeline/parallel/trace_efficiency.hpp"

#include "analysis/mpi/ideal_replay.hpp"
#include "pipeline/parallel/collectives.hpp"
#include "pipeline/parallel/progress.hpp"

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

}  // namespace

efficiency::TraceWork measure_work(const Ranks& ranks, const Trace& trace, Events& events) {
  using namespace efficiency;
  Progress progress(ranks, "measuring the threads of " + trace.source);
  ranks.together([&] { check_sums_fit(trace); });
  const std::vector<ObjectIndex> locations =
      ObjectOwners(trace.layout, ranks.size()).threads_of(ranks.rank());
  TraceTime end = 0;
  for (const ObjectIndex location : locations) end = std::max(end, events.complete_until(location));
  end = std::ranges::max(gather_all(ranks, end));

  TraceWork work;
  Scripts scripts(trace.layout, events.regions());
  for (const ObjectIndex location : locations) {
    const LocationEvents found = events.read(location, end);
    work.add(location, found, events.regions());
    scripts.draft(location, found, false);
    progress.report((location + 1.0) / trace.layout.count(TraceLevel::thread));
  }
  reduce(ranks, work);
  work.end = end;
  const DraftSurvey drafts = merged_everywhere(ranks, scripts.survey());
  if (drafts.has_synchronous_sends) {
    for (const ObjectIndex location : locations) scripts.draft(location, events.read(location, end), true);
  }
  if (!drafts.call_names.empty()) replay(ranks, trace, locations, scripts, drafts, work);
  return work;
}

}  // namespace headroom
