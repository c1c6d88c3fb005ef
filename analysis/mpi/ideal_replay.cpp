#include "analysis/mpi/ideal_replay.hpp"

#include <queue>
#include <span>
#include <unordered_map>

#include "analysis/mpi/sorting.hpp"

namespace headroom {
namespace {

struct StepBatch {
  ObjectIndex location = 0;
  CallIndex next_call = no_call;  ///< of the step after it; none after the last
  std::size_t size = 0;
};

/// A call's enter is the location's work before it plus all that it has waited before it, and a wait ends
/// with the latest enter that it needs. So the order in which locations advance does not matter.
class IdealReplay {
 public:
  explicit IdealReplay(std::size_t location_count) : players_(location_count) {}

  void add(const StepBatch& batch, std::span<const ReplayStep> steps) {
    Player& player = players_[batch.location];
    player.call_after_steps = batch.next_call;
    player.refill_below = batch.next_call == no_call ? 0 : steps.size();
    player.steps.erase(player.steps.begin(),
                       player.steps.begin() + static_cast<std::ptrdiff_t>(std::exchange(player.next, 0)));
    player.steps.insert(player.steps.end(), steps.begin(), steps.end());
    if (!player.is_blocked) ready_.push_back(batch.location);
  }

  /// Returns the locations that need another batch. The replay is over if there is none.
  std::vector<ObjectIndex> advance() {
    std::vector<ObjectIndex> wanted;
    for (std::vector<ObjectIndex> turn; !ready_.empty(); turn.clear()) {
      turn.swap(ready_);
      for (const ObjectIndex location : turn) {
        Player& player = players_[location];
        for (; player.next < player.steps.size() && play(location, player.steps[player.next]); ++player.next)
          ++steps_done_;
        for (auto& blocked = player.blocked; !blocked.empty() && blocked.top().first <= player.reached();
             blocked.pop())
          ready_.push_back(blocked.top().second);
        if (player.steps.size() - player.next >= player.refill_below) continue;
        player.refill_below = 0;
        wanted.push_back(location);
      }
    }
    return wanted;
  }

  std::uint64_t steps_done() const { return steps_done_; }
  std::vector<IdealWait> take_waits(ObjectIndex location) { return std::move(players_[location].waits); }

 private:
  using BlockedOn = std::pair<CallIndex, ObjectIndex>;

  struct Player {
    std::vector<ReplayStep> steps;
    std::size_t next = 0;
    std::size_t refill_below = 0;  ///< with fewer steps left, it asks for a batch
    CallIndex call_after_steps = no_call;
    bool is_blocked = false;  ///< in its next step
    std::vector<IdealWait> waits;
    std::priority_queue<BlockedOn, std::vector<BlockedOn>, std::greater<>>
        blocked;  ///< by the call of this one that they await

    /// It has entered this call.
    CallIndex reached() const { return next < steps.size() ? steps[next].call : call_after_steps; }
    TraceTime waited_before(CallIndex call) const {
      std::size_t hint = waits.size();
      const std::size_t count = first_above(
          waits, std::int64_t{call} - 1, [](const IdealWait& wait) { return std::int64_t{wait.call}; }, hint);
      return count == 0 ? 0 : waits[count - 1].so_far;
    }
  };

  struct Operation {
    std::uint32_t missing = 0;
    std::uint32_t awaiting = 0;
    TraceTime latest_enter = INT64_MIN;
    std::vector<ObjectIndex> blocked;
  };

  /// Returns whether the step is done.
  bool play(ObjectIndex location, const ReplayStep& step) {
    Player& player = players_[location];
    const std::optional<TraceTime> end =
        step.kind == ReplayStep::await_call ? enter_awaited(location, step) : play_collective(location, step);
    player.is_blocked = !end;
    if (!end) return false;
    const TraceTime so_far = *end - step.work;
    if (so_far <= (player.waits.empty() ? 0 : player.waits.back().so_far)) return true;
    if (!player.waits.empty() && player.waits.back().call == step.call) player.waits.pop_back();
    player.waits.push_back({location, step.call, so_far});
    return true;
  }

  std::optional<TraceTime> enter_awaited(ObjectIndex location, const ReplayStep& step) {
    Player& other = players_[step.location_or_joining];
    if (other.reached() >= step.call_or_awaiting)
      return step.other + other.waited_before(step.call_or_awaiting);
    other.blocked.emplace(step.call_or_awaiting, location);
    return std::nullopt;
  }

  std::optional<TraceTime> play_collective(ObjectIndex location, const ReplayStep& step) {
    const auto entry =
        operations_.try_emplace(step.other, Operation{step.location_or_joining, step.call_or_awaiting}).first;
    Operation& operation = entry->second;
    if (const Player& player = players_[location]; step.kind != ReplayStep::await_all && !player.is_blocked) {
      operation.latest_enter = std::max(operation.latest_enter, step.work + player.waited_before(step.call));
      if (--operation.missing == 0)
        ready_.insert(ready_.end(), operation.blocked.begin(), operation.blocked.end());
    }
    if (step.kind == ReplayStep::join) return step.work;
    if (operation.missing > 0) {
      operation.blocked.push_back(location);
      return std::nullopt;
    }
    const TraceTime end = operation.latest_enter;
    if (--operation.awaiting == 0) operations_.erase(entry);
    return end;
  }

  std::vector<Player> players_;
  std::vector<ObjectIndex> ready_;
  std::unordered_map<std::int64_t, Operation> operations_;
  std::uint64_t steps_done_ = 0;
};

}  // namespace

std::optional<std::vector<IdealWait>> replay_on_ideal_network(LinkedRun& run) {
  constexpr std::size_t steps_in_round = 32 << 10;  // 1 MiB, which stays in the processor's cache
  constexpr std::size_t smallest_batch = 64;
  const Team& team = run.team;
  std::vector<ObjectIndex> wanted;
  std::uint64_t step_count = 0;
  for (const LinkedLocation& location : run.locations) {
    if (!location.steps.empty()) wanted.push_back(location.index);
    step_count += location.steps.size();
  }
  step_count = team.sum(step_count);

  IdealReplay replay(team.rank() == 0 ? run.facts.size() : 0);
  std::vector<std::size_t> sent(run.locations.size());
  do {
    std::vector<StepBatch> batches;
    std::vector<ReplayStep> steps;
    for (const ObjectIndex location : wanted) {
      if (run.owner(location) != team.rank()) continue;
      const std::vector<ReplayStep>& all = run.own(location).steps;
      const auto rest = std::span(all).subspan(sent[run.slots[location]]);
      const std::size_t size =
          std::min(std::max(all.size() / (step_count / steps_in_round + 1), smallest_batch), rest.size());
      batches.push_back({location, size < rest.size() ? rest[size].call : no_call, size});
      steps.insert(steps.end(), rest.data(), rest.data() + size);
      sent[run.slots[location]] += size;
    }
    steps = team.to_root(std::move(steps));
    std::size_t first = 0;
    for (const StepBatch& batch : team.to_root(std::move(batches)))
      replay.add(batch, std::span(steps).subspan(std::exchange(first, first + batch.size), batch.size));
    wanted = team.from_root(replay.advance());
    team.report_progress(as_real(replay.steps_done()) / as_real(step_count + 1));
  } while (!wanted.empty());

  for (LinkedLocation& location : run.locations) location.steps = std::vector<ReplayStep>();
  if (team.sum(replay.steps_done()) < step_count) return std::nullopt;
  Team::Outbox<IdealWait> outbox(team.size());
  for (ObjectIndex location = 0; location < run.facts.size() && team.rank() == 0; ++location) {
    const std::vector<IdealWait> waits = replay.take_waits(location);
    std::vector<IdealWait>& of_owner = outbox[run.owner(location)];
    of_owner.insert(of_owner.end(), waits.begin(), waits.end());
  }
  return team.deliver(outbox);
}

}  // namespace headroom
