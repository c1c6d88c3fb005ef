#include "analysis/mpi/replay_script.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

namespace headroom::efficiency {
namespace {

/// A location's actions before they are in order. In one call, all that others wait for comes before any
/// wait.
class ScriptDraft {
 public:
  ScriptDraft(const std::vector<MpiCall>& calls, const std::vector<EventRegion>& regions)
      : calls_(calls), regions_(regions) {
    for (const MpiCall& call : calls) {
      const bool is_kept = regions[call.region].role == RegionRole::file_access;
      removed_before_.push_back(removed_before_.back() + (is_kept ? 0 : call.leave - call.enter));
    }
  }

  void add_send(const MessageEnd& send) {
    const Action action = numbered(send, sent_);
    const std::size_t call = add_signal(send.posted, action, Action::send);
    if (call == calls_.size()) return;
    const RegionRole role = regions_[calls_[call].region].role;
    if (role == RegionRole::synchronous_send ||
        (role == RegionRole::blocking_send && send.bytes >= eager_limit_bytes))
      add(call, action, Action::await_post);
  }

  /// The wait is in the call in which the message arrives, or else in the next, if there is one. Where one
  /// call returns as the next begins, the receive is posted in the second.
  void add_receive(const MessageEnd& receive, bool may_be_awaited) {
    const Action action = numbered(receive, received_);
    if (may_be_awaited) add_signal(receive.posted, action, Action::post);
    auto call = std::ranges::lower_bound(calls_, receive.completed, {}, &MpiCall::leave);
    while (calls_.end() - call > 1 && call[1].enter <= receive.posted) ++call;
    if (call != calls_.end())
      add(static_cast<std::size_t>(call - calls_.begin()), action, Action::await_send);
  }

  void add(std::size_t call, Action action, Action::Kind kind) {
    action.kind = kind;
    action.work = calls_[call].enter - removed_before_[call];
    action.call = calls_[call].region & ((1U << 24) - 1);
    if (kind != Action::post) action.measured = calls_[call].leave;
    append(3 * call + (kind < Action::join ? 0 : kind == Action::join ? 1 : 2), action);
  }

  /// A counting sort, which keeps the order within a slot.
  std::vector<Action> finish(TraceTime end) && {
    std::exclusive_scan(slot_sizes_.begin(), slot_sizes_.end(), slot_sizes_.begin(), std::size_t{0});
    std::vector<Action> script(actions_.size() + 1);
    for (const auto& [slot, action] : actions_) script[slot_sizes_[slot]++] = action;
    script.back() = {.work = calls_.empty() ? 0 : end - removed_before_.back(), .kind = Action::finish};
    return script;
  }

 private:
  using MessageCounts = std::unordered_map<std::uint64_t, std::uint32_t>;

  static Action numbered(const MessageEnd& end, MessageCounts& counts) {
    constexpr std::uint32_t golden_ratio = 0x9e3779b9;
    const auto channel =
        static_cast<std::uint32_t>(end.communicator) * golden_ratio + static_cast<std::uint32_t>(end.tag);
    return {.measured = end.posted,
            .peer = end.peer,
            .channel = channel,
            .index = counts[std::uint64_t{end.peer} << 32 | channel]++};
  }

  /// Adds what others may wait for. Returns the call that it is in, or the number of calls if none.
  std::size_t add_signal(TraceTime time, Action action, Action::Kind kind) {
    const auto later = static_cast<std::size_t>(std::ranges::upper_bound(calls_, time, {}, &MpiCall::enter) -
                                                calls_.begin());
    if (later > 0 && time <= calls_[later - 1].leave) {
      add(later - 1, action, kind);
      return later - 1;
    }
    action.kind = kind;
    action.work = std::max<TraceTime>(time - removed_before_[later], 0);
    append(3 * later, action);
    return calls_.size();
  }

  void append(std::size_t slot, const Action& action) {
    slot_sizes_[slot] += 1;
    actions_.emplace_back(slot, action);
  }

  const std::vector<MpiCall>& calls_;
  const std::vector<EventRegion>& regions_;
  std::vector<TraceTime> removed_before_{0};  ///< by call: the time in all earlier ones
  /// A call has three slots: for its sends and posts, for its collective, and for its waits.
  std::vector<std::size_t> slot_sizes_ = std::vector<std::size_t>(3 * calls_.size() + 1);
  std::vector<std::pair<std::size_t, Action>> actions_;
  MessageCounts sent_, received_;
};

/// `sends` are sorted.
BlockingSends::iterator find_send(BlockingSends& sends, const MessageId& message) {
  const auto found = std::ranges::lower_bound(sends, message, {}, &BlockingSends::value_type::first);
  return found != sends.end() && found->first == message ? found : sends.end();
}

/// Marks a collective that the other members entered before the trace began.
constexpr std::uint32_t before_the_trace = UINT32_MAX;

}  // namespace

void DraftSurvey::merge(const DraftSurvey& other) {
  for (const auto& [series, start] : other.barrier_starts)
    barrier_starts[series] = std::max(barrier_starts[series], start);
  call_names.insert(other.call_names.begin(), other.call_names.end());
  action_count += other.action_count;
  has_synchronous_sends |= other.has_synchronous_sends;
}

void CollectiveSurvey::Operation::add(const Operation& other) {
  *this = {std::max(latest_enter, other.latest_enter), std::min(root, other.root), members + other.members};
}

void CollectiveSurvey::merge(const CollectiveSurvey& other) {
  for (const auto& [key, more] : other.series) {
    std::vector<Operation>& operations = series[key];
    operations.resize(std::max(operations.size(), more.size()));
    for (std::size_t index = 0; index < more.size(); ++index) operations[index].add(more[index]);
  }
}

ObjectIndex Scripts::application_of(ObjectIndex location) const {
  return layout_.containing(TraceLevel::thread, location, TraceLevel::application);
}

Series Scripts::series_of(ObjectIndex application, const Action& action) const {
  const RegionRole role = regions_[action.call].role;
  return {application, action.channel, role == RegionRole::from_root ? RegionRole::collective : role};
}

void Scripts::draft(ObjectIndex location, const LocationEvents& events, bool has_synchronous_sends) {
  ScriptDraft draft(events.calls, regions_);
  for (const MessageEnd& send : events.sends) {
    if (send.peer != location) draft.add_send(send);
  }
  for (const MessageEnd& receive : events.receives) {
    if (receive.peer != location)
      draft.add_receive(receive, has_synchronous_sends || receive.bytes >= eager_limit_bytes);
  }
  Script script;
  DraftSurvey found;
  std::set<RegionId> called;
  const ObjectIndex application = application_of(location);
  for (std::size_t index = 0; index < events.calls.size(); ++index) {
    const MpiCall& call = events.calls[index];
    const EventRegion& region = regions_[call.region];
    if (called.insert(call.region).second) found.call_names.insert(region.name);
    found.has_synchronous_sends |= region.role == RegionRole::synchronous_send;
    if (index == 0) script.has_start = region.role == RegionRole::start_or_end;
    if (!region.is_collective()) continue;
    const auto communicator = static_cast<std::uint32_t>(call.communicator);
    draft.add(index, {.channel = communicator, .is_root = call.is_root}, Action::join);
    script.collective_enters.push_back(call.enter);
    if (region.role == RegionRole::barrier)
      found.barrier_starts.try_emplace({application, communicator, region.role}, call.enter);
  }
  script.collective_enters.shrink_to_fit();
  script.actions = std::move(draft).finish(events.end);
  found.action_count = script.actions.size();
  if (scripts_.insert_or_assign(location, std::move(script)).second) survey_.merge(found);
}

CollectiveSurvey Scripts::survey_collectives(const DraftSurvey& drafts) {
  CollectiveSurvey survey;
  for (auto& [location, script] : scripts_) {
    const ObjectIndex application = application_of(location);
    std::map<Series, std::uint32_t> counts;
    auto next_enter = script.collective_enters.begin();
    for (Action& action : script.actions) {
      if (!action.is_collective()) continue;
      const TraceTime enter = *next_enter++;
      const Series series = series_of(application, action);
      std::uint32_t& count = counts[series];
      if (count == 0 && !script.has_start && series.role == RegionRole::barrier &&
          action.measured < drafts.barrier_starts.at(series)) {
        action.index = before_the_trace;
        continue;
      }
      action.index = count++;
      std::vector<CollectiveSurvey::Operation>& operations = survey.series[series];
      if (operations.size() == action.index) operations.emplace_back();
      CollectiveSurvey::Operation member{.latest_enter = enter, .members = 1};
      if (action.is_root) member.root = {enter, location};
      operations[action.index].add(member);
    }
    script.collective_enters = std::vector<TraceTime>();
    std::erase_if(script.actions, [](const Action& action) {
      return action.is_collective() && action.index == before_the_trace;
    });
  }
  return survey;
}

void Scripts::settle_collectives(const DraftSurvey& drafts, const CollectiveSurvey& collectives) {
  const std::vector<std::string> names(drafts.call_names.begin(), drafts.call_names.end());
  std::vector<std::uint32_t> name_of_region;
  name_of_region.reserve(regions_.size());
  for (const EventRegion& region : regions_)
    name_of_region.push_back(
        static_cast<std::uint32_t>(std::ranges::lower_bound(names, region.name) - names.begin()));
  std::map<Series, std::pair<std::uint32_t, const CollectiveSurvey::Operation*>> places;
  for (const auto& [series, operations] : collectives.series)
    places.try_emplace(series, places.size(), operations.data());
  for (auto& [location, script] : scripts_) {
    const ObjectIndex application = application_of(location);
    for (Action& action : script.actions) {
      if (action.is_collective()) {
        const auto [place, operations] = places.at(series_of(application, action));
        const auto& [latest_enter, root, members] = operations[action.index];
        const RegionRole role = regions_[action.call].role;
        if (role == RegionRole::from_root && action.measured >= root.first) action.kind = Action::await_root;
        if (role == RegionRole::barrier || action.measured >= latest_enter) action.kind = Action::await_all;
        action.peer = place;
        action.is_root = location == root.second;
      }
      if (action.kind > Action::join && action.kind != Action::finish)
        action.call = name_of_region[action.call] & ((1U << 24) - 1);
    }
  }
}

BlockingSends Scripts::blocking_sends() const {
  BlockingSends sends;
  for (const auto& [location, script] : scripts_) {
    for (const Action& action : script.actions) {
      if (action.kind == Action::await_post) sends.emplace_back(action.message(location), action.measured);
    }
  }
  return sends;
}

BlockingSends Scripts::settle_receives(BlockingSends sends) {
  constexpr TraceTime has_waited = INT64_MAX;
  std::ranges::sort(sends);
  for (auto& entry : scripts_) {
    std::erase_if(entry.second.actions, [&](const Action& action) {
      if (action.kind != Action::post) return false;
      const auto send = find_send(sends, action.message(entry.first));
      if (send == sends.end() || send->second < action.measured) return true;
      send->second = has_waited;
      return false;
    });
  }
  std::erase_if(sends, [](const auto& send) { return send.second == has_waited; });
  return sends;
}

void Scripts::settle_sends(BlockingSends immediate) {
  if (immediate.empty()) return;
  std::ranges::sort(immediate);
  for (auto& entry : scripts_) {
    std::erase_if(entry.second.actions, [&](const Action& action) {
      return action.kind == Action::await_post &&
             find_send(immediate, action.message(entry.first)) != immediate.end();
    });
  }
}

}  // namespace headroom::efficiency
