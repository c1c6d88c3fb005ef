#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "analysis/model/trace.hpp"
#include "analysis/views/view.hpp"

namespace headroom::views {

/// A message leaves four points on each of its threads: its own end's, and the remote end's.
enum MessagePoint : std::uint8_t {
  logical_send = 1,
  physical_send = 2,
  remote_logical_receive = 4,
  remote_physical_receive = 8,
  logical_receive = 16,
  physical_receive = 32,
  remote_logical_send = 64,
  remote_physical_send = 128,
};
/// A set of MessagePoints.
using MessagePoints = unsigned;
inline constexpr MessagePoints own_sends = logical_send | physical_send;
inline constexpr MessagePoints own_receives = logical_receive | physical_receive;
inline constexpr MessagePoints sender_points = own_sends | remote_logical_receive | remote_physical_receive;
inline constexpr MessagePoints receiver_points = own_receives | remote_logical_send | remote_physical_send;

/// An event as a window sees it.
struct SeenEvent {
  double time;
  double value;
  EventType type;
  CpuNumber cpu;
};

/// One test of a filter, with its operands.
class FilterTest {
 public:
  enum class Kind { all, none, equal, unequal, above, below, between };

  /// `operands` replace the choice's own.
  FilterTest(const FilterChoice& choice, Reals operands);
  explicit FilterTest(const FilterChoice& choice) : FilterTest(choice, choice.operands) {}

  bool passes(double value) const { return kind_ == Kind::all || passes_operands(value); }
  Kind kind() const { return kind_; }
  const Reals& operands() const { return operands_; }

 private:
  bool passes_operands(double value) const;

  Kind kind_;
  Reals operands_;
};

/// Which events and messages a window sees in one trace. States always pass.
class RecordFilter {
 public:
  /// Replaces numbers by those that carry the filter's labels in `trace`.
  RecordFilter(const ViewWindow& window, const TraceHeader& trace);

  /// The event types that may pass.
  const RecordSelection& event_selection() const { return event_selection_; }
  const FilterTest& type_test() const { return type_; }
  bool passes(const EventRecord& event) const;
  void for_each_passing_event(const ThreadRecords& records, auto visit) const {
    const bool selection_decides = value_.operands().empty() && type_.kind() != FilterTest::Kind::unequal;
    records.for_each_event(event_selection_, [&](const EventRecord& event) {
      if (!selection_decides && !passes(event)) return;
      const double value = value_factors_.empty() ? static_cast<double>(event.value) : value_of(event);
      visit(SeenEvent{static_cast<double>(event.time), value, event.type, event.cpu});
    });
  }

  bool keeps_logical() const { return choices_.keeps_logical; }
  bool keeps_physical() const { return choices_.keeps_physical; }
  MessagePoints passing_points(const MessageRecord& message, const TraceLayout& layout) const;
  /// The time that a message's bandwidth is taken over, in the window's unit; it may be negative.
  double transfer_time(const MessageRecord& message) const;

 private:
  double value_of(const EventRecord& event) const;
  bool passes_message(const MessageRecord& message, const TraceLayout& layout) const;

  ViewFilter choices_;
  TraceLevel level_;
  TimeScale scale_;
  FilterTest type_, value_, sender_, receiver_, tag_, size_, bandwidth_;
  RecordSelection event_selection_;
  std::map<EventType, double> value_factors_;
};

/// The object of `level` at one end of a message; no_object at a resource level if it names no CPU.
ObjectIndex object_at(const MessageRecord::End& end, TraceLevel level, const TraceLayout& layout);

}  // namespace headroom::views
