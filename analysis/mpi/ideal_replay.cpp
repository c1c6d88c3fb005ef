#include "analysis/mpi/ideal_replay.hpp"

#include <algorithm>

namespace headroom::efficiency {

std::size_t batch_size(std::size_t script_size, const DraftSurvey& drafts) {
  constexpr std::size_t actions_in_round = 32 << 10;  // 1 MiB, which stays in the processor's cache
  constexpr std::size_t smallest_batch = 64;
  return std::max(script_size / (drafts.action_count / actions_in_round + 1), smallest_batch);
}

std::size_t IdealReplay::MessageHash::operator()(const MessageId& message) const noexcept {
  constexpr std::uint64_t golden_ratio = 0x9e3779b97f4a7c15;
  return (std::uint64_t{message.sender} << 32 | message.receiver) * golden_ratio +
         (std::uint64_t{message.channel} << 32 | message.index);
}

IdealReplay::IdealReplay(const DraftSurvey& drafts, const CollectiveSurvey& collectives)
    : drafts_(drafts), wait_by_call_(drafts.call_names.size()) {
  for (const auto& [key, operations] : collectives.series) {
    PlayedSeries& series = series_.emplace_back();
    for (const auto& operation : operations) series.operations.push_back({operation.members});
  }
}

void IdealReplay::add(const Batch& batch) {
  Player& player = players_[batch.location];
  player.location = batch.location;
  player.refill_below = batch.actions.back().kind == Action::finish ? 0 : batch.actions.size();
  player.actions.erase(player.actions.begin(),
                       player.actions.begin() + static_cast<std::ptrdiff_t>(std::exchange(player.next, 0)));
  player.actions.insert(player.actions.end(), batch.actions.begin(), batch.actions.end());
  if (!player.is_blocked) ready_.push_back(&player);
}

std::vector<ObjectIndex> IdealReplay::advance() {
  std::vector<ObjectIndex> wanted;
  for (std::vector<Player*> turn; !ready_.empty(); turn.clear()) {
    turn.swap(ready_);
    for (Player* player : turn) {
      play(*player);
      if (player->actions.size() - player->next >= player->refill_below) continue;
      player->refill_below = 0;
      wanted.push_back(player->location);
    }
  }
  return wanted;
}

void IdealReplay::play(Player& player) {
  for (; player.next < player.actions.size(); ++player.next, ++actions_done_) {
    const Action& action = player.actions[player.next];
    const TraceTime now = action.work + player.waited;
    if (action.kind == Action::finish) {
      end_ = std::max(end_, now);
      continue;
    }
    const TraceTime end =
        action.is_collective() ? play_collective(player, action, now) : play_message(player, action, now);
    player.is_blocked = end == not_yet;
    if (player.is_blocked) return;
    if (end <= now) continue;
    player.waited += end - now;
    wait_by_call_[action.call] += end - now;
  }
}

TraceTime IdealReplay::play_message(Player& player, const Action& action, TraceTime now) {
  Signals& signals = action.kind == Action::send || action.kind == Action::await_send ? sends_ : posts_;
  const auto entry = signals.try_emplace(action.message(player.location)).first;
  Signal& signal = entry->second;
  if (action.kind == Action::send || action.kind == Action::post) {
    if (signal.blocked) ready_.push_back(signal.blocked);
    return signal.time = now;
  }
  const TraceTime end = signal.time;
  signal.blocked = &player;
  if (end != not_yet) signals.erase(entry);
  return end;
}

TraceTime IdealReplay::play_collective(Player& player, const Action& action, TraceTime now) {
  PlayedSeries& series = series_[action.peer];
  Operation& operation = series.operations[action.index];
  if (!player.is_blocked) {
    operation.latest_enter = std::max(operation.latest_enter, now);
    if (action.is_root) operation.root_enter = now;
    if (--operation.missing_members == 0 || action.is_root) {
      ready_.insert(ready_.end(), series.blocked.begin(), series.blocked.end());
      series.blocked.clear();
    }
  }
  const TraceTime end = action.kind == Action::join         ? now
                        : action.kind == Action::await_root ? operation.root_enter
                        : operation.missing_members == 0    ? operation.latest_enter
                                                            : not_yet;
  if (end == not_yet) series.blocked.push_back(&player);
  return end;
}

double IdealReplay::fraction_done() const {
  return static_cast<double>(actions_done_) / static_cast<double>(drafts_.action_count);
}

void IdealReplay::add_outcome(TraceWork& work) const {
  work.is_deadlocked =
      std::ranges::any_of(players_, [](const auto& entry) { return entry.second.is_blocked; });
  work.ideal_end = end_;
  auto wait = wait_by_call_.begin();
  for (const std::string& name : drafts_.call_names) work.calls[name].ideal_wait = *wait++;
}

}  // namespace headroom::efficiency
