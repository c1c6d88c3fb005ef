#include "analysis/views/thread_functions.hpp"

#include <cmath>

namespace headroom::views {
namespace {

struct StateStep {
  double state;     ///< 0 in a gap between states
  double duration;  ///< of the record or the gap, in the trace's unit
};

/// Triggers: each state's begin, and each end that no begin follows at the same time.
template <class Value>
constexpr ThreadFunction::Code of_states(Value) {
  return {ThreadFunction::states, [](const ThreadInput& input, StepWriter& steps) {
            const std::vector<StateRecord> states = input.records().states();
            steps.reserve(states.size() + 1);
            const StateRecord* next = states.data();
            for_each_state_mark(states, [&](const RecordMark& mark, const StateRecord* begun) {
              if (begun) {
                next = begun + 1;
                const StateStep step{static_cast<double>(begun->state),
                                     static_cast<double>(begun->end) - mark.time};
                return steps.open(mark, Value{}(step, input));
              }
              // Paraver gives the last gap its own begin for a length.
              const bool is_last = next == states.data() + states.size();
              const double gap = is_last ? mark.time : static_cast<double>(next->begin) - mark.time;
              if (is_last || gap > 0) steps.open(mark, Value{}(StateStep{0, gap}, input));
            });
          }};
}

/// The events that open and close a step. Those that are not there are all zeros.
struct EventStep {
  const SeenEvent& last;
  const SeenEvent& next;
  double length;    ///< in the window's unit; 0 without a next event
  double previous;  ///< the value of the step before
};

enum class FirstStep { is_zero, looks_ahead };

template <FirstStep First, class Value>
void write_event_steps(const ThreadInput& input, StepWriter& steps) {
  static constexpr SeenEvent none{};
  const auto value_from = [&](const SeenEvent& last, const SeenEvent* next) -> double {
    const double length = next ? input.scale(next->time - last.time) : 0;
    return Value{}(EventStep{last, next ? *next : none, length, steps.value()}, input.parameters);
  };
  steps.reserve(input.records().event_count());
  for_each_event_pair(
      input,
      [&](const SeenEvent& first) {
        if (First == FirstStep::looks_ahead) steps.set_first_value(value_from(none, &first));
      },
      [&](const SeenEvent& last, const SeenEvent* next) {
        steps.open({last.time, last.cpu, RecordOrder::event}, value_from(last, next));
      });
}

/// Triggers: events.
template <FirstStep First = FirstStep::is_zero, class Value>
constexpr ThreadFunction::Code of_events(Value) {
  return {ThreadFunction::events, write_event_steps<First, Value>};
}

double rate_of(double value, const EventStep& step, const Parameters& parameters) {
  return step.length == 0 ? 0 : value * parameters.first / step.length;
}

enum class ObjectNumber { as_is, if_listed };

/// The number, from 1, of the object of `level` that the record belongs to; 0 if it names no CPU.
double object_number(const ThreadInput& input, TraceLevel level, CpuNumber cpu) {
  return object_at({input.thread, cpu}, level, input.trace.layout) + 1;
}

void write_object_numbers(const ThreadInput& input, StepWriter& steps, TraceLevel level, ObjectNumber form) {
  if (form == ObjectNumber::as_is) {
    steps.set_first_value(object_number(input, level, 0));
    steps.set_last_value(steps.value());
  }
  // Paraver's "In Node ID" counts from 0.
  const double listed_offset = level == TraceLevel::node ? 1 : 0;
  for (const RecordMark& mark :
       state_and_event_marks(input.records(), input.filter, input.filter.event_selection())) {
    if (!mark.passes) continue;
    const double number = object_number(input, level, mark.cpu);
    steps.open(mark,
               form == ObjectNumber::as_is ? number : input.parameters.if_listed(number - listed_offset));
  }
}

/// Triggers: every begin and end of a state, and events.
template <TraceLevel Level, ObjectNumber Form = ObjectNumber::as_is>
constexpr ThreadFunction::Code of_object{
    ThreadFunction::states | ThreadFunction::events,
    [](const ThreadInput& input, StepWriter& steps) { write_object_numbers(input, steps, Level, Form); }};

std::span<const ThreadFunction> state_event_and_object_functions() {
  using K = ValueKind;
  using L = TraceLevel;
  using S = const StateStep&;
  using I = const ThreadInput&;
  using E = const EventStep&;
  using P = const Parameters&;
  constexpr auto ahead = FirstStep::looks_ahead;
  constexpr auto listed = ObjectNumber::if_listed;
  // clang-format off
  static constexpr ThreadFunction table[]{
    {"State As Is",       K::state,  of_states([](S s, I) { return s.state; })},
    {"Useful",            K::state,  of_states([](S s, I) { return s.state == 1; })},
    {"State Sign",        K::number, of_states([](S s, I) { return s.state != 0; })},
    {"Given State",       K::state,  of_states([](S s, I in) { return in.parameters.if_listed(s.state); })},
    {"In State",          K::number, of_states([](S s, I in) { return in.parameters.lists(s.state); })},
    {"Not In State",      K::number, of_states([](S s, I in) { return !in.parameters.lists(s.state); })},
    {"State Record Dur.", K::time,   of_states([](S s, I in) { return in.scale(s.duration * in.parameters.lists(s.state)); })},

    {"Last Evt Type",     K::event_type,  of_events([](E e, P) { return e.last.type; })},
    {"Last Evt Val",      K::event_value, of_events([](E e, P) { return e.last.value; })},
    {"Last Evt Val w/o Bursts", K::event_value, of_events([](E e, P) { return e.last.value != 0 ? e.last.value : e.previous; })},
    {"Next Evt Type",     K::event_type,  of_events<ahead>([](E e, P) { return e.next.type; })},
    {"Next Evt Val",      K::event_value, of_events<ahead>([](E e, P) { return e.next.value; })},
    {"Avg Next Evt Val",  K::number,      of_events<ahead>([](E e, P p) { return rate_of(e.next.value, e, p); })},
    {"Avg Last Evt Val",  K::number,      of_events([](E e, P p) { return rate_of(e.last.value, e, p); })},
    {"Int. Between Evt",  K::time,        of_events([](E e, P) { return e.length; })},
    {"Given Evt Val",     K::event_value, of_events([](E e, P p) { return p.if_listed(e.last.value); })},
    {"In Evt Val",        K::number,      of_events([](E e, P p) { return p.lists(e.last.value); })},
    {"Not In Evt Val",    K::number,      of_events([](E e, P p) { return !p.lists(e.last.value); })},
    {"In Evt Range",      K::number,      of_events([](E e, P p) { return p.first <= e.last.value && e.last.value <= p.second; }), {0, 1}},

    {"Application ID",    K::application, of_object<L::application>},
    {"TaskID",            K::task,        of_object<L::task>},
    {"Thread ID",         K::thread,      of_object<L::thread>},
    {"Node ID",           K::node,        of_object<L::node>},
    {"Cpu ID",            K::cpu,         of_object<L::cpu>},
    {"In Appl ID",        K::number,      of_object<L::application, listed>},
    {"In Task ID",        K::number,      of_object<L::task, listed>},
    {"In Thread ID",      K::number,      of_object<L::thread, listed>},
    {"In Node ID",        K::number,      of_object<L::node, listed>},
    {"In Cpu ID",         K::number,      of_object<L::cpu, listed>},
  };
  // clang-format on
  return table;
}

struct MessageStep {
  const MessageRecord& message;
  MessagePoint point;
  double time;
  double previous;                     ///< the value of the step before
  std::span<const MessageMark> later;  ///< the marks of the function's points after this one, filtered or not
};

/// Triggers: the `Triggers` points of messages. `Seen` are further points that `later` holds.
template <MessagePoints Triggers, MessagePoints Seen = 0, class Value>
constexpr ThreadFunction::Code of_messages(Value) {
  return {ThreadFunction::messages, [](const ThreadInput& input, StepWriter& steps) {
            const std::vector<MessageRecord> messages = input.records().messages();
            const auto marks =
                message_marks(messages, input.thread, Triggers | Seen, input.filter, input.trace.layout);
            for (auto mark = marks.begin(); mark != marks.end(); ++mark) {
              if (!mark->passes || (mark->point & Triggers) == 0) continue;
              const MessageStep step{
                  *mark->message, mark->point, mark->time, steps.value(), {mark + 1, marks.end()}};
              steps.open(*mark, static_cast<double>(Value{}(step, input)));
            }
          }};
}

bool is_arrival(MessagePoint point, const MessageRecord& message) {
  return (point & (message.is_late() ? logical_receive | remote_logical_receive
                                     : physical_receive | remote_physical_receive)) != 0;
}

double next_sender(const MessageStep& step) {
  for (const MessageMark& mark : step.later) {
    const MessageRecord::End& receive = mark.message->receive;
    if (mark.point == (receive.logical >= receive.physical ? logical_receive : physical_receive)) {
      return mark.message->send.thread + 1;
    }
  }
  return 0;
}

/// What Paraver calls the next receive's duration.
double time_to_next_send(const MessageStep& step) {
  return step.later.empty() ? 0 : static_cast<double>(step.later[0].message->send.logical) - step.time;
}

double received_so_far(const MessageStep& step, const ThreadInput& input, std::int64_t amount) {
  const bool counts = (input.filter.keeps_physical() && step.point == physical_receive) ||
                      (input.filter.keeps_logical() && is_arrival(step.point, step.message));
  return step.previous + (counts ? static_cast<double>(amount) : 0);
}

enum class Transit { messages, bytes, bandwidth, negative_messages, negative_bytes };

/// +1 where a message sets out, -1 where it comes in, and 0 at its other points.
int transit_change(const MessageMark& mark, bool is_logical) {
  if ((mark.point &
       (is_logical ? logical_send | remote_logical_send : physical_send | remote_physical_send)) != 0) {
    return 1;
  }
  const bool comes_in = is_logical ? is_arrival(mark.point, *mark.message)
                                   : (mark.point & (physical_receive | remote_physical_receive)) != 0;
  return comes_in ? -1 : 0;
}

/// A message is negative if it comes in before it sets out. It counts for the negative kinds, and only for
/// them.
double transit_amount(const MessageRecord& message, const ThreadInput& input, Transit kind) {
  const bool is_negative = input.filter.keeps_logical() ? message.arrival() <= message.send.logical
                                                        : message.receive.physical <= message.send.physical;
  if (is_negative != (kind >= Transit::negative_messages)) return 0;
  const auto bytes = static_cast<double>(message.bytes);
  if (kind == Transit::bandwidth) {
    const double time = std::abs(input.filter.transfer_time(message));
    return time == 0 ? 0 : bytes / input.parameters.first / time;
  }
  const double amount = kind == Transit::bytes || kind == Transit::negative_bytes ? bytes : 1;
  return is_negative ? -amount : amount;
}

/// The sum is kept in whole parts, so that it returns to exactly 0.
void write_transit(const ThreadInput& input, StepWriter& steps, MessagePoints points, Transit kind) {
  const double parts = kind == Transit::bandwidth ? 1e12 : 1;
  constexpr double largest_amount = 1e30;
  const std::vector<MessageRecord> messages = input.records().messages();
  __extension__ __int128 sum = 0;
  for (const MessageMark& mark :
       message_marks(messages, input.thread, points, input.filter, input.trace.layout)) {
    if (!mark.passes) continue;
    const double amount = transit_amount(*mark.message, input, kind) * parts;
    if (std::abs(amount) < largest_amount) {
      sum += transit_change(mark, input.filter.keeps_logical()) * static_cast<decltype(sum)>(amount);
    }
    steps.open(mark, static_cast<double>(sum) * (1 / parts));
  }
}

template <MessagePoints Points, Transit Kind>
constexpr ThreadFunction::Code in_transit{
    ThreadFunction::messages,
    [](const ThreadInput& input, StepWriter& steps) { write_transit(input, steps, Points, Kind); }};

/// The bytes of the passing marks that a rule counts, between any two times.
class BytesOverTime {
 public:
  BytesOverTime(const std::vector<MessageMark>& marks, auto counts) {
    for (const MessageMark& mark : marks) {
      if (!mark.passes || !counts(mark)) continue;
      times_.push_back(mark.time);
      sums_.push_back(sums_.back() + static_cast<double>(mark.message->bytes));
    }
  }

  double at(double time) const { return through(time) - before(time); }
  double strictly_between(double begin, double end) const { return before(end) - through(begin); }

 private:
  double before(double time) const { return sums_[std::ranges::lower_bound(times_, time) - times_.begin()]; }
  double through(double time) const { return sums_[std::ranges::upper_bound(times_, time) - times_.begin()]; }

  Reals times_;
  Reals sums_{0};
};

/// Triggers: events. A step has the sends at its begin, the arrivals at its end, and the points in between.
void write_event_bytes(const ThreadInput& input, StepWriter& steps, MessagePoints points) {
  const bool is_logical = input.filter.keeps_logical();
  const bool is_both = is_logical && input.filter.keeps_physical();
  const std::vector<MessageRecord> messages = input.records().messages();
  const auto marks = message_marks(messages, input.thread, points, input.filter, input.trace.layout);
  const BytesOverTime at_begin(
      marks, [&](auto& mark) { return mark.point == (is_logical ? logical_send : physical_send); });
  const BytesOverTime at_end(marks, [&](auto& mark) {
    return is_logical ? is_arrival(mark.point, *mark.message) : mark.point == physical_receive;
  });
  const BytesOverTime inside(marks, [&](auto& mark) {
    if (points == own_sends || !is_both) return true;
    return mark.point != physical_send && (mark.point != logical_receive || mark.message->is_late());
  });
  const auto bytes_between = [&](double begin, double end) {
    return at_begin.at(begin) + (begin < end ? inside.strictly_between(begin, end) + at_end.at(end) : 0);
  };
  for_each_event_pair(
      input, [](const SeenEvent&) {},
      [&](const SeenEvent& last, const SeenEvent* next) {
        steps.open({last.time, last.cpu, RecordOrder::event},
                   next ? bytes_between(last.time, next->time) : 0);
      });
}

template <MessagePoints Points>
constexpr ThreadFunction::Code between_events{
    ThreadFunction::events | ThreadFunction::messages,
    [](const ThreadInput& input, StepWriter& steps) { write_event_bytes(input, steps, Points); }};

}  // namespace

std::vector<RecordMark> state_and_event_marks(const ThreadRecords& records, const RecordFilter& filter,
                                              const RecordSelection& wanted) {
  std::vector<RecordMark> marks;
  for_each_state_mark(records.states(),
                      [&](const RecordMark& mark, const StateRecord*) { marks.push_back(mark); });
  const auto state_marks = std::ssize(marks);
  for (const EventRecord& event : records.events(wanted))
    marks.push_back({static_cast<double>(event.time), event.cpu, RecordOrder::event, filter.passes(event)});
  std::inplace_merge(marks.begin(), marks.begin() + state_marks, marks.end(), comes_before);
  return marks;
}

std::vector<MessageMark> message_marks(const std::vector<MessageRecord>& messages, ObjectIndex thread,
                                       MessagePoints wanted, const RecordFilter& filter,
                                       const TraceLayout& layout) {
  std::vector<MessageMark> marks;
  for (const MessageRecord& message : messages) {
    const auto& [send, receive, bytes, tag] = message;
    const MessagePoints here = wanted & ((send.thread == thread ? sender_points : 0) |
                                         (receive.thread == thread ? receiver_points : 0));
    if (here == 0) continue;
    const MessagePoints passing = filter.passing_points(message, layout);
    const auto add = [&](MessagePoint point, TraceTime time, RecordOrder order) {
      if ((here & point) == 0) return;
      const CpuNumber cpu = (point & sender_points) != 0 ? message.send.cpu : message.receive.cpu;
      marks.push_back({{static_cast<double>(time), cpu, order, (passing & point) != 0}, point, &message});
    };
    add(logical_send, send.logical, RecordOrder::logical_send);
    add(physical_send, send.physical, RecordOrder::physical);
    add(remote_logical_receive, receive.logical, RecordOrder::event);
    add(remote_physical_receive, receive.physical, RecordOrder::physical);
    add(logical_receive, receive.logical, RecordOrder::event);
    add(physical_receive, receive.physical, RecordOrder::physical_receive);
    add(remote_logical_send, send.logical, RecordOrder::event);
    add(remote_physical_send, send.physical, RecordOrder::physical);
  }
  if (!std::ranges::is_sorted(marks, comes_before)) std::ranges::stable_sort(marks, comes_before);
  return marks;
}

const ThreadFunction& thread_function(std::string_view name) {
  for (const ThreadFunction& function : message_functions()) {
    if (is_same_name(function.name, name)) return function;
  }
  return entry_named(state_event_and_object_functions(), name, "thread function");
}

std::span<const ThreadFunction> message_functions() {
  using K = ValueKind;
  using M = const MessageStep&;
  using I = const ThreadInput&;
  // clang-format off
  static constexpr ThreadFunction table[]{
    {"Event Bytes",              K::bytes,     between_events<own_sends | own_receives>},
    {"Event Sent Bytes",         K::bytes,     between_events<own_sends>},
    {"Last Tag",                 K::number,    of_messages<physical_receive>([](M m, I) { return m.message.tag; })},
    {"Comm Size",                K::bytes,     of_messages<own_sends | own_receives>([](M m, I) { return m.message.bytes; })},
    {"Last Send Size",           K::bytes,     of_messages<logical_send>([](M m, I) { return m.message.bytes; })},
    {"Last Send Dur.",           K::time,      of_messages<logical_send>([](M m, I in) { return in.scale(double(m.message.arrival()) - m.time); })},
    {"Comm Partner",             K::partner,   of_messages<own_sends>([](M m, I) { return m.message.receive.thread + 1; })},
    {"Comm Recv. Partner",       K::partner,   of_messages<own_receives>([](M m, I) { return next_sender(m); })},
    {"Next Recv Dur.",           K::time,      of_messages<logical_receive, physical_receive>([](M m, I in) { return in.scale(time_to_next_send(m)); })},
    {"Number Of Sends",          K::number,    of_messages<own_sends>([](M m, I) { return m.previous + 1; })},
    {"Number Of Send Bytes",     K::bytes,     of_messages<own_sends>([](M m, I) { return m.previous + double(m.message.bytes); })},
    {"Number Of Receives",       K::number,    of_messages<own_receives>([](M m, I in) { return received_so_far(m, in, 1); })},
    {"Number Of Receive Bytes",  K::bytes,     of_messages<own_receives>([](M m, I in) { return received_so_far(m, in, m.message.bytes); })},
    {"Send Messages in Transit", K::number,    in_transit<sender_points, Transit::messages>},
    {"Send Bytes in Transit",    K::bytes,     in_transit<sender_points, Transit::bytes>},
    {"Send BandWidth",           K::bandwidth, in_transit<sender_points, Transit::bandwidth>},
    {"Recv Messages in Transit", K::number,    in_transit<receiver_points, Transit::messages>},
    {"Recv Bytes in Transit",    K::bytes,     in_transit<receiver_points, Transit::bytes>},
    {"Recv BandWidth",           K::bandwidth, in_transit<receiver_points, Transit::bandwidth>},
    {"Recv Negative Messages",   K::number,    in_transit<receiver_points, Transit::negative_messages>},
    {"Recv Negative Bytes",      K::bytes,     in_transit<receiver_points, Transit::negative_bytes>},
  };
  // clang-format on
  return table;
}

}  // namespace headroom::views
