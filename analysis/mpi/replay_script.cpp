#include "analysis/mpi/replay_script.hpp"

#include <algorithm>
#include <tuple>
#include <unordered_map>

namespace headroom::efficiency {

/// A thread's actions before they are in order. In one call, all that others wait for comes before any wait.
class ScriptWriter::Draft {
 public:
  Draft(const std::vector<MpiCall>& calls, const CallTypes& types) : calls_(calls), types_(types) {
    for (const MpiCall& call : calls) {
      const bool is_kept = types.all()[call.type].kind == CallKind::file_access;
      removed_before_.push_back(removed_before_.back() + (is_kept ? 0 : call.exit - call.entry));
    }
  }

  /// Adds what others may wait for. Returns the call that it is in, or the number of calls if none.
  std::size_t add_signal(TraceTime time, Action action) {
    const auto later = static_cast<std::size_t>(std::ranges::upper_bound(calls_, time, {}, &MpiCall::entry) -
                                                calls_.begin());
    if (later > 0 && time <= calls_[later - 1].exit) {
      add(later - 1, action);
      return later - 1;
    }
    action.work = std::max<TraceTime>(time - removed_before_[later], 0);
    actions_.emplace_back(2 * later, action);
    return calls_.size();
  }

  /// Adds a wait to the call in which the message arrives, or else to the next, if there is one. Where one
  /// call returns as the next begins, the receive is posted in the second.
  void add_arrival(const MessageRecord& message, const Action& action) {
    auto call = std::ranges::lower_bound(calls_, message.arrival(), {}, &MpiCall::exit);
    while (calls_.end() - call > 1 && call[1].entry <= message.receive.logical) ++call;
    if (call != calls_.end()) add(static_cast<std::size_t>(call - calls_.begin()), action);
  }

  void add(std::size_t call, Action action) {
    action.work = calls_[call].entry - removed_before_[call];
    action.call_type = calls_[call].type;
    actions_.emplace_back(2 * call + (action.kind >= Action::await_send ? 1 : 0), action);
  }

  bool waits_for_receiver(std::size_t call, const MessageRecord& message) const {
    if (call == calls_.size() || calls_[call].exit < message.receive.logical) return false;
    const CallKind kind = types_.all()[calls_[call].type].kind;
    return kind == CallKind::synchronous_send ||
           (kind == CallKind::blocking_send && message.bytes >= eager_limit_bytes);
  }

  Script finish(TraceTime end) && {
    std::ranges::stable_sort(actions_, {}, &std::pair<std::size_t, Action>::first);
    Script script{.work = end - removed_before_.back()};
    script.actions.reserve(actions_.size());
    for (const auto& [order, action] : actions_) script.actions.push_back(action);
    return script;
  }

 private:
  const std::vector<MpiCall>& calls_;
  const CallTypes& types_;
  std::vector<TraceTime> removed_before_{0};  ///< by call: the time in all earlier ones
  std::vector<std::pair<std::size_t, Action>> actions_;
};

ScriptWriter::ScriptWriter(const Trace& trace, const CallTypes& types, const SeriesStarts& starts,
                           const CollectiveSurvey& survey)
    : trace_(trace), types_(types), starts_(starts), survey_(survey) {
  for (const auto& [series, of_series] : survey.series)
    place_of_series_.emplace(series, place_of_series_.size());
}

Script ScriptWriter::script_of(const MpiThread& thread) const {
  Draft draft(thread.calls, types_);
  add_messages(thread.thread, draft);
  add_collectives(thread, draft);
  return std::move(draft).finish(thread.end);
}

// Both ends hold their messages in the order of the file, so they number them alike.
void ScriptWriter::add_messages(ObjectIndex thread, Draft& draft) const {
  std::unordered_map<ObjectIndex, std::uint32_t> sent_to;
  std::unordered_map<ObjectIndex, std::uint32_t> received_from;
  for (const MessageRecord& message : trace_.records.of(thread).messages()) {
    const ObjectIndex sender = message.send.thread;
    const ObjectIndex receiver = message.receive.thread;
    if (sender == receiver) continue;
    if (sender == thread) {
      const std::uint32_t index = sent_to[receiver]++;
      const std::size_t call =
          draft.add_signal(message.send.logical, {.peer = receiver, .index = index, .kind = Action::send});
      if (draft.waits_for_receiver(call, message))
        draft.add(call, {.peer = receiver, .index = index, .kind = Action::await_post});
    } else {
      const std::uint32_t index = received_from[sender]++;
      if (message.bytes >= eager_limit_bytes || survey_.has_synchronous_sends)
        draft.add_signal(message.receive.logical, {.peer = sender, .index = index, .kind = Action::post});
      draft.add_arrival(message, {.peer = sender, .index = index, .kind = Action::await_send});
    }
  }
}

void ScriptWriter::add_collectives(const MpiThread& thread, Draft& draft) const {
  OperationCounter counter(trace_.layout, thread, types_, starts_);
  for (std::size_t index = 0; index < thread.calls.size(); ++index) {
    const MpiCall& call = thread.calls[index];
    const auto place = counter.next(call);
    if (!place) continue;
    const auto add = [&, series = place_of_series_.at(place->series)](Action::Kind kind) {
      draft.add(index, {.peer = series, .index = place->operation, .kind = kind});
    };
    const Operation& operation = survey_.series.at(place->series).operations[place->operation];
    const CallKind kind = types_.all()[call.type].kind;
    add(thread.thread == operation.root.second ? Action::enter_as_root : Action::enter);
    if (kind == CallKind::barrier || call.exit >= operation.latest_entry) {
      add(Action::await_all);
    } else if (kind == CallKind::from_root && call.exit >= operation.root.first) {
      add(Action::await_root);
    }
  }
}

}  // namespace headroom::efficiency
