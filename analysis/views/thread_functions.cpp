#include "analysis/views/thread_functions.hpp"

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

}  // namespace

const ThreadFunction& thread_function(std::string_view name) {
  for (const ThreadFunction& function : message_functions()) {
    if (is_same_name(function.name, name)) return function;
  }
  return entry_named(state_event_and_object_functions(), name, "thread function");
}

}  // namespace headroom::views
