#include "io/paraver/extrae.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <optional>
#include <unordered_map>

namespace headroom::paraver {
namespace {

constexpr std::uint32_t idle_state = 0;
constexpr std::uint32_t running_state = 1;

constexpr EventType application_event = 40'000'001;
constexpr EventType instructions_event = 42'000'050;
constexpr EventType cycles_event = 42'000'059;
// The value of one of the five types from here to file_access_event names the call that begins; 0 ends it.
constexpr EventType point_to_point_event = 50'000'001;
constexpr EventType collective_event = 50'000'002;
constexpr EventType one_sided_event = 50'000'004;
constexpr EventType file_access_event = 50'000'005;
// These come at the time when it begins.
constexpr EventType sent_bytes_event = 50'100'001;
constexpr EventType is_root_event = 50'100'003;
constexpr EventType communicator_event = 50'100'004;
constexpr EventType caller_event = 70'000'001;
constexpr EventType caller_line_event = 80'000'001;
// Each of these types has a stack of its own.
constexpr EventType parallel_function_event = 60'000'018;
constexpr EventType user_function_event = 60'000'019;
constexpr EventType thread_function_event = 60'000'020;
constexpr EventType task_function_event = 60'000'023;

bool is_mpi_event(EventType type) { return type >= point_to_point_event && type <= file_access_event; }

bool is_function_event(EventType type) {
  return type == parallel_function_event || type == user_function_event || type == thread_function_event ||
         type == task_function_event;
}

/// For a trace without a .pcf.
std::string usual_call_name(std::int64_t value) {
  static const std::map<std::int64_t, const char*> names{
      {1, "Send"},       {2, "Recv"},        {3, "Isend"},     {4, "Irecv"},
      {5, "Wait"},       {6, "Waitall"},     {7, "Bcast"},     {8, "Barrier"},
      {9, "Reduce"},     {10, "Allreduce"},  {11, "Alltoall"}, {12, "Alltoallv"},
      {13, "Gather"},    {14, "Gatherv"},    {15, "Scatter"},  {16, "Scatterv"},
      {17, "Allgather"}, {18, "Allgatherv"}, {31, "Init"},     {32, "Finalize"},
      {34, "Ssend"},     {35, "Rsend"},      {41, "Sendrecv"}, {42, "Sendrecv_replace"}};
  const auto found = names.find(value);
  return found == names.end() ? fmt::format("MPI call {}", value) : std::string("MPI_") + found->second;
}

RegionRole role_of_call(EventType type, std::string_view name) {
  using enum RegionRole;
  if (const RegionRole role = role_of_mpi_call(name); role != local) return role;
  if (type == collective_event) return name.starts_with("MPI_I") ? untraceable : collective;
  return type == one_sided_event ? untraceable : type == file_access_event ? file_access : local;
}

/// Extrae writes a long name as "short [long]". Empty for code that it could not name.
std::string code_label(const TraceLabels& labels, EventType type, std::int64_t value) {
  const std::string* label = labels.value_label(type, value);
  if (!label || value == 0 || label->starts_with("Unresolved") || label->starts_with("_NOT_Found")) return "";
  const std::size_t open = label->find(" [");
  return open != std::string::npos && label->ends_with(']')
             ? label->substr(open + 2, label->size() - open - 3)
             : *label;
}

/// A call with what the events at its start say about it.
struct DescribedCall : MpiCall {
  std::pair<std::int64_t, std::int64_t> caller_and_line;
  std::uint32_t communicator = UINT32_MAX;  ///< this stands for all ranks of the application
  bool is_root = false;
  std::uint64_t sent_bytes = 0;

  void describe(const EventRecord& event) {
    if (event.type == sent_bytes_event)
      sent_bytes = static_cast<std::uint64_t>(std::max<std::int64_t>(event.value, 0));
    if (event.type == is_root_event) is_root = event.value != 0;
    if (event.type == communicator_event) communicator = static_cast<std::uint32_t>(event.value);
    if (event.type == caller_event) caller_and_line.first = event.value;
    if (event.type == caller_line_event) caller_and_line.second = event.value;
  }
};

/// Both ends hold their messages in the order of the file, so they count them alike. Each pair of threads
/// stands in for a communicator, which the records do not name.
void read_messages(ObjectIndex location, const ThreadRecords& records, LocationEvents& events) {
  std::unordered_map<std::uint64_t, std::int64_t> sent, received;
  const auto end_of = [&](const MessageRecord& message, ObjectIndex peer, auto& counts) {
    return MessageEnd{.order = counts[std::uint64_t{peer} << 32 | static_cast<std::uint32_t>(message.tag)]++,
                      .bytes = std::max<std::int64_t>(message.bytes, 0),
                      .communicator = CommunicatorId{message.send.thread} << 32 | message.receive.thread,
                      .peer = peer,
                      .tag = static_cast<std::int32_t>(message.tag)};
  };
  const std::vector<MpiCall>& calls = events.calls;
  for (const MessageRecord& message : records.messages()) {
    if (message.send.thread == location) {
      MessageEnd& send = events.sends.emplace_back(end_of(message, message.receive.thread, sent));
      send.posting_call = send.completing_call = events.call_at(message.send.logical);
      if (send.posting_call != no_call)
        events.totals[{calls[send.posting_call].region, calls[send.posting_call].site}].sent_bytes +=
            static_cast<std::uint64_t>(send.bytes);
    }
    if (message.receive.thread != location) continue;
    // It completes in the call in which it arrives, or else in the next.
    MessageEnd& receive = events.receives.emplace_back(end_of(message, message.send.thread, received));
    receive.posting_call = events.call_at(message.receive.logical);
    auto call = std::ranges::lower_bound(calls, message.arrival(), {}, &MpiCall::leave);
    while (calls.end() - call > 1 && call[1].enter <= message.receive.logical) ++call;
    if (call != calls.end()) receive.completing_call = static_cast<CallIndex>(call - calls.begin());
  }
}

/// Fills `useful` and `end`, and returns the intervals in which the thread neither runs nor idles. As in
/// Paraver, a state lasts until the next begins or any state ends.
std::vector<Interval> read_states(const std::vector<StateRecord>& states, TraceTime end,
                                  LocationEvents& events) {
  std::vector<TraceTime> ends(states.size() + 1, INT64_MAX);
  std::ranges::transform(states, ends.begin(), &StateRecord::end);
  if (!std::ranges::is_sorted(ends)) std::ranges::sort(ends);
  std::vector<Interval> stopped;
  auto next_end = ends.begin();
  for (auto state = states.begin(); state != states.end(); ++state) {
    if (state->state == idle_state) continue;
    while (*next_end <= state->begin && next_end + 1 != ends.end()) ++next_end;
    const TraceTime next_begin = state + 1 == states.end() ? end : state[1].begin;
    events.end = std::min({state->end == state->begin ? state->end : *next_end, next_begin, end});
    if (events.end <= state->begin) continue;
    if (state->state == running_state) {
      events.useful.push_back({state->begin, events.end});
    } else if (!stopped.empty() && stopped.back().end == state->begin) {
      stopped.back().end = events.end;
    } else {
      stopped.push_back({state->begin, events.end});
    }
  }
  return stopped;
}

/// Finds where the state Running overlaps another.
void check_states(const std::vector<StateRecord>& states, TraceTime end, LocationEvents& events) {
  TraceTime running_until = 0;
  TraceTime other_until = 0;
  TraceTime claimed = 0;    // by any record of Running
  TraceTime contested = 0;  // by one of another state too
  for (const StateRecord& state : states) {
    const TraceTime state_end = std::min(state.end, end);
    if (state_end <= state.begin) continue;
    const bool is_running = state.state == running_state;
    TraceTime& own_until = is_running ? running_until : other_until;
    const TraceTime rival_until = is_running ? other_until : running_until;
    const bool is_repeat = is_running && state_end == running_until;
    if (state.begin < rival_until || (is_running && state.begin < running_until && !is_repeat))
      events.faults.add(EventFaults::overlapping_states, state.begin);
    const TraceTime new_from = std::max(state.begin, own_until);
    contested += std::max<TraceTime>(std::min(state_end, rival_until) - new_from, 0);
    if (is_running) claimed += std::max<TraceTime>(state_end - new_from, 0);
    own_until = std::max(own_until, state_end);
  }
  if (events.faults.counts[EventFaults::overlapping_states] == 0) return;
  for (const Interval& useful : events.useful) claimed -= useful.end - useful.begin;
  events.faults.doubtful_useful = std::max(contested, std::abs(claimed));
}

/// The interval that holds the unit of time from `time` on.
std::optional<Interval> interval_at(const std::vector<Interval>& intervals, TraceTime time) {
  const auto found = std::ranges::upper_bound(intervals, time, {}, &Interval::end);
  return found != intervals.end() && found->begin <= time ? std::optional(*found) : std::nullopt;
}

/// Adds a thread's calls to its events, in order. One that lacks an event gets the bounds of the states in
/// which the thread neither runs nor idles.
class CallMender {
 public:
  using Keep = std::function<void(const DescribedCall&)>;

  /// `keep` must add the call to `events`.
  CallMender(LocationEvents& events, std::vector<Interval> stopped, TraceTime end, Keep keep)
      : events_(events),
        stopped_(std::move(stopped)),
        end_(end),
        keep_(std::move(keep)),
        next_useful_(events.useful.begin()) {}

  void add(const DescribedCall& call) {
    const auto last = events_.useful.end();
    while (next_useful_ != last && next_useful_->end <= call.enter) ++next_useful_;
    TraceTime overlap = 0;
    for (auto useful = next_useful_; useful != last && useful->begin < call.leave; ++useful)
      overlap += std::min(useful->end, call.leave) - std::max(useful->begin, call.enter);
    keep_(call);
    if (overlap == 0) return;
    events_.faults.add(EventFaults::useful_in_call, std::max(next_useful_->begin, call.enter));
    doubt(call, overlap);
  }

  /// Drops a leave event that ends nothing, and that of a call which began before the trace did.
  void add_without_enter(DescribedCall call) {
    const bool has_run = !events_.useful.empty() && events_.useful.front().begin < call.leave;
    if (events_.calls.empty() && !has_run) return;
    const TraceTime earliest = events_.calls.empty() ? 0 : events_.calls.back().leave;
    if (const auto stop = interval_at(stopped_, call.leave - 1)) {
      call.enter = std::max(stop->begin, earliest);
    } else if (events_.useful.empty() && stopped_.empty()) {
      doubt(call, call.leave - earliest);
    } else {
      return;
    }
    events_.faults.add(EventFaults::missing_enter, call.leave);
    add(call);
  }

  /// `call.leave` is the latest that it can be.
  void add_without_leave(DescribedCall call) {
    if (const auto stop = interval_at(stopped_, call.enter)) {
      call.leave = std::min(stop->end, call.leave);
    } else {
      // A call too short for the clock has no state of its own, but splits the one around it.
      const auto useful = interval_at(events_.useful, call.enter);
      if (!useful || useful->begin < call.enter) doubt(call, call.leave - call.enter);
      call.leave = call.enter;
    }
    // A trace may well end during a call.
    if (call.leave < end_) events_.faults.add(EventFaults::missing_leave, call.enter);
    add(call);
  }

 private:
  void doubt(const MpiCall& call, TraceTime time) {
    events_.doubtful_by_call[call.region] += time;
    events_.faults.doubtful_mpi += time;
  }

  LocationEvents& events_;
  std::vector<Interval> stopped_;
  TraceTime end_;
  Keep keep_;
  std::vector<Interval>::iterator next_useful_;
};

class ExtraeEvents : public Events {
 public:
  explicit ExtraeEvents(const Trace& trace) : trace_(trace) {}

  /// A trace is sorted by the time at which its records begin. One that is cut off between two lines shows
  /// it only if Extrae wrote it, whose records always reach the end.
  TraceTime complete_until(ObjectIndex location) const override {
    const bool lacks_end = trace_.event_types.contains(application_event) &&
                           trace_.last_record_time < trace_.end() - trace_.end() / 100;
    if (!trace_.is_cut_off && !lacks_end) return trace_.end();
    const std::vector<StateRecord> states = trace_.records.of(location).states();
    const std::vector<EventRecord> events = trace_.records.of(location).events(selection_);
    return std::max(states.empty() ? 0 : states.back().begin, events.empty() ? 0 : events.back().time);
  }

  EventTraits traits() const override {
    return {.has_functions = std::ranges::any_of(trace_.event_types, is_function_event),
            .has_numbers = true,
            .may_lack_start = true};
  }

  LocationEvents read(ObjectIndex location, TraceTime end) override {
    LocationEvents events;
    const ThreadRecords& records = trace_.records.of(location);
    const std::vector<StateRecord> states = records.states();
    std::vector<Interval> stopped = read_states(states, end, events);
    check_states(states, end, events);
    const CommunicatorId application =
        trace_.layout.containing(TraceLevel::thread, location, TraceLevel::application);
    std::map<std::uint32_t, std::uint32_t> collective_counts;
    const auto keep = [&](const DescribedCall& call) {
      const auto index = static_cast<CallIndex>(events.calls.size());
      const CallSiteId site = events.calls.emplace_back(call).site = site_of(call.caller_and_line);
      const EventRegion& region = regions_[call.region];
      if (!region.is_collective() || region.role == RegionRole::start_or_end) return;
      events.totals[{call.region, site}].sent_bytes += call.sent_bytes;
      events.collectives.push_back({.begin = call.enter,
                                    .end = call.leave,
                                    .communicator = application << 32 | call.communicator,
                                    .number = collective_counts[call.communicator]++,
                                    .posting_call = index,
                                    .completing_call = index,
                                    .role = region.role,
                                    .is_root = call.is_root});
    };
    read_events(records, CallMender(events, std::move(stopped), end, keep), end, events);
    if (!events.calls.empty()) events.end = std::max(events.end, events.calls.back().leave);
    read_messages(location, records, events);
    events.total_calls();
    return events;
  }

  const std::vector<EventRegion>& regions() const override { return regions_; }

  /// Extrae writes a line as "12 (file, module)".
  MpiSite call_site(CallSiteId site) const override {
    std::string line = code_label(trace_.labels, caller_line_event, sites_[site].second);
    if (const std::size_t open = line.find(" ("); open != std::string::npos)
      line = line.substr(open + 2, line.find_first_of(",)", open) - open - 2) + ":" + line.substr(0, open);
    return {.function = code_label(trace_.labels, caller_event, sites_[site].first), .source = line};
  }

 private:
  using CallerAndLine = std::pair<std::int64_t, std::int64_t>;

  CallSiteId site_of(const CallerAndLine& place) {
    const auto [entry, is_new] = site_of_place_.try_emplace(place, sites_.size());
    if (is_new) sites_.push_back(place);
    return entry->second;
  }

  /// The value 0 stands for an MPI call whose name the trace lacks.
  RegionId region_of(EventType type, std::int64_t value) {
    const auto [entry, is_new] = region_of_event_.try_emplace({type, value}, regions_.size());
    if (!is_new) return entry->second;
    const std::string* label = trace_.labels.value_label(type, value);
    if (is_mpi_event(type)) {
      const std::string name = value == 0 ? "[no enter event]" : label ? *label : usual_call_name(value);
      regions_.push_back({name, role_of_call(type, name)});
    } else {
      const std::string name =
          label ? code_label(trace_.labels, type, value) : fmt::format("function {}", value);
      const bool is_openmp = type == parallel_function_event || type == task_function_event;
      regions_.push_back(
          {name.empty() ? "[unknown]" : name, is_openmp ? RegionRole::openmp : RegionRole::function});
    }
    return entry->second;
  }

  void read_events(const ThreadRecords& records, CallMender calls, TraceTime end, LocationEvents& events) {
    std::map<EventType, std::vector<RegionId>> stacks;
    std::optional<DescribedCall> open;
    DescribedCall next;  // what is said of a call before the event that begins it
    TraceTime last_leave = 0;
    records.for_each_event(selection_, [&](const EventRecord& event) {
      const auto [time, value, type, cpu] = event;
      if (time > end) return;
      if (next.enter != time) next = {{.enter = time}};
      if (type == instructions_event || type == cycles_event) {
        (type == cycles_event ? events.cycles : events.instructions).push_back({time, value});
      } else if (is_mpi_event(type)) {
        if (open) {
          open->leave = time;
          value == 0 ? calls.add(*open) : calls.add_without_leave(*open);
        } else if (value == 0 && time > last_leave) {
          calls.add_without_enter(
              {{.enter = time, .leave = time, .region = region_of(point_to_point_event, 0)}});
        }
        last_leave = time;
        open.reset();
        if (value == 0) return;
        open = std::exchange(next, {{.enter = time}});
        open->leave = end;
        open->region = region_of(type, value);
      } else if (!is_function_event(type)) {
        (open && open->enter == time ? *open : next).describe(event);
      } else if (std::vector<RegionId>& stack = stacks[type]; value != 0) {
        events.regions.push_back({time, stack.emplace_back(region_of(type, value)), true});
      } else if (!stack.empty()) {
        events.regions.push_back({time, stack.back(), false});
        stack.pop_back();
      }
    });
    if (open) calls.add_without_leave(*open);
  }

  const Trace& trace_;
  RecordSelection selection_ = extrae_records();
  std::map<std::pair<EventType, std::int64_t>, RegionId> region_of_event_;
  std::vector<EventRegion> regions_;
  std::map<CallerAndLine, CallSiteId> site_of_place_{{{}, 0}};
  std::vector<CallerAndLine> sites_{{}};
};

}  // namespace

RecordSelection extrae_records() {
  RecordSelection selection{true,
                            true,
                            {{point_to_point_event, file_access_event},
                             {sent_bytes_event, communicator_event},
                             {parallel_function_event, thread_function_event}}};
  for (const EventType type : {application_event, instructions_event, cycles_event, caller_event,
                               caller_line_event, task_function_event})
    selection.event_types.emplace_back(type, type);
  return selection;
}

std::unique_ptr<Events> extrae_events(const Trace& trace) { return std::make_unique<ExtraeEvents>(trace); }

}  // namespace headroom::paraver
