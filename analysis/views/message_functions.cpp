#include <cmath>

#include "analysis/views/thread_functions.hpp"

namespace headroom::views {
namespace {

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
