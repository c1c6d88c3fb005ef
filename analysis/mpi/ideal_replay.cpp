#include "analysis/mpi/ideal_replay.hpp"

#include <algorithm>

namespace headroom::efficiency {

IdealReplay::IdealReplay(std::vector<MpiThread> threads, const ScriptWriter& writer,
                         const CollectiveSurvey& survey, const ObjectOwners& owners, int rank)
    : owners_(owners), rank_(rank), outgoing_(owners.rank_count()) {
  for (const auto& [key, surveyed] : survey.series) {
    Meetings& meetings = series_.emplace_back();
    if (!surveyed.ranks.contains(rank)) continue;
    meetings.ranks = surveyed.ranks;
    for (const Operation& operation : surveyed.operations)
      meetings.by_operation.push_back({operation.members});
  }
  for (MpiThread& thread : threads) {
    ready_players_.push_back(players_.size());
    players_.push_back({thread.thread, writer.script_of(thread)});
    thread.calls = std::vector<MpiCall>();
    action_count_ += players_.back().script.actions.size();
    for (const Action& action : players_.back().script.actions) {
      if (action.kind == Action::enter || action.kind == Action::enter_as_root)
        series_[action.peer].by_operation[action.index].own += 1;
    }
  }
}

std::vector<std::vector<Signal>> IdealReplay::advance() {
  while (!ready_players_.empty()) {
    for (const std::size_t player : std::exchange(ready_players_, {})) play(player);
  }
  return std::exchange(outgoing_, std::vector<std::vector<Signal>>(outgoing_.size()));
}

void IdealReplay::play(std::size_t index) {
  Player& player = players_[index];
  for (; player.next < player.script.actions.size(); ++player.next, ++actions_done_) {
    const Action& action = player.script.actions[player.next];
    const TraceTime now = action.work + player.waited;
    if (action.kind < Action::await_send) {
      announce(action, player.thread, now);
      continue;
    }
    const TraceTime end = end_of_wait(action, player.thread);
    if (end == not_yet) {
      if (action.kind >= Action::await_all) series_[action.peer].waiting_players.push_back(index);
      player.awaits_message = action.kind < Action::await_all;
      return;
    }
    if (end <= now) continue;
    player.waited += end - now;
    wait_of_call_type_[action.call_type] += end - now;
  }
}

/// The entries of this rank's members into a collective travel as one signal.
void IdealReplay::announce(const Action& action, ObjectIndex thread, TraceTime time) {
  if (action.kind == Action::send || action.kind == Action::post) {
    post(owners_.owner(TraceLevel::thread, action.peer),
         {action.kind, thread, action.peer, action.index, time});
    return;
  }
  Meetings& meetings = series_[action.peer];
  Meeting& meeting = meetings.by_operation[action.index];
  if (action.kind == Action::enter_as_root) {
    for (const int rank : meetings.ranks) post(rank, {action.kind, 0, action.peer, action.index, time});
  }
  meeting.latest_entry = std::max(meeting.latest_entry, time);
  if (++meeting.own_entered < meeting.own) return;
  for (const int rank : meetings.ranks)
    post(rank, {Action::enter, meeting.own, action.peer, action.index, meeting.latest_entry});
}

void IdealReplay::post(int rank, const Signal& signal) {
  rank == rank_ ? receive(signal) : outgoing_[rank].push_back(signal);
}

void IdealReplay::receive(const Signal& signal) {
  if (signal.kind == Action::send || signal.kind == Action::post) {
    message_time(signal.kind, signal.from, signal.to, signal.index) = signal.time;
    const auto player = std::ranges::lower_bound(players_, signal.to, {}, &Player::thread);
    if (std::exchange(player->awaits_message, false))
      ready_players_.push_back(static_cast<std::size_t>(player - players_.begin()));
    return;
  }
  Meetings& meetings = series_[signal.to];
  Meeting& meeting = meetings.by_operation[signal.index];
  if (signal.kind == Action::enter_as_root) {
    meeting.root_entry = signal.time;
  } else {
    meeting.latest_entry = std::max(meeting.latest_entry, signal.time);
    meeting.missing -= signal.from;
    if (meeting.missing > 0) return;
  }
  ready_players_.insert(ready_players_.end(), meetings.waiting_players.begin(),
                        meetings.waiting_players.end());
  meetings.waiting_players.clear();
}

TraceTime IdealReplay::end_of_wait(const Action& action, ObjectIndex thread) {
  if (action.kind == Action::await_send) return message_time(Action::send, action.peer, thread, action.index);
  if (action.kind == Action::await_post) return message_time(Action::post, action.peer, thread, action.index);
  const Meeting& meeting = series_[action.peer].by_operation[action.index];
  if (action.kind == Action::await_root) return meeting.root_entry;
  return meeting.missing > 0 ? not_yet : meeting.latest_entry;
}

TraceTime& IdealReplay::message_time(Action::Kind kind, ObjectIndex from, ObjectIndex to,
                                     std::uint32_t index) {
  std::vector<TraceTime>& times =
      message_times_[(std::uint64_t{kind} * most_trace_objects + from) * most_trace_objects + to];
  if (times.size() <= index) times.resize(index + std::size_t{1}, not_yet);
  return times[index];
}

double IdealReplay::fraction_done() const {
  return static_cast<double>(actions_done_) / static_cast<double>(std::max<std::size_t>(action_count_, 1));
}

void IdealReplay::add_outcome(const CallTypes& types, TraceWork& work) const {
  work.is_deadlocked = actions_done_ < action_count_;
  for (const Player& player : players_)
    work.ideal_end = std::max(work.ideal_end, player.script.work + player.waited);
  for (const auto& [type, wait] : wait_of_call_type_) work.calls[types.all()[type].name].ideal_wait += wait;
}

}  // namespace headroom::efficiency
