#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "analysis/base/packed_rows.hpp"
#include "analysis/model/trace_layout.hpp"

namespace headroom {

/// Since the start of the trace, in the trace's own unit.
using TraceTime = std::int64_t;
using EventType = std::uint32_t;
/// A record's CPU: its ObjectIndex plus 1, or 0 if the record names none.
using CpuNumber = std::uint32_t;

struct StateRecord {
  TraceTime begin = 0;
  TraceTime end = 0;  ///< before `begin` in a few records of some tracers
  std::uint32_t state = 0;
  CpuNumber cpu = 0;
};

struct EventRecord {
  TraceTime time = 0;
  std::int64_t value = 0;  ///< as written, before TraceLabels::precision
  EventType type = 0;
  CpuNumber cpu = 0;
};

struct MessageRecord {
  /// The sender or the receiver. `logical` is when the program asked; `physical` when the data left or came.
  struct End {
    ObjectIndex thread = 0;
    CpuNumber cpu = 0;
    TraceTime logical = 0;
    TraceTime physical = 0;
  };

  End send;
  End receive;
  std::int64_t bytes = 0;
  std::int64_t tag = 0;

  /// The data was there before the receiver asked for it.
  bool is_late() const { return receive.logical > receive.physical; }
  TraceTime arrival() const { return std::max(receive.logical, receive.physical); }
};

/// Which records a reader keeps.
struct RecordSelection {
  bool states = false;
  bool messages = false;
  std::vector<std::pair<EventType, EventType>> event_types;  ///< ranges, with both ends

  static RecordSelection everything() { return {true, true, {{0, UINT32_MAX}}}; }
  bool has_event_type(EventType type) const {
    bool is_in_one = false;
    for (const auto& [first, last] : event_types) is_in_one |= type - first <= last - first;
    return is_in_one;
  }
  void merge(const RecordSelection& other);
};

/// The records of one thread, packed. They may be added in any order of time.
class ThreadRecords {
 public:
  void add(const StateRecord& state) {
    states_.push_back({bits(state.begin), bits(state.end), joined(state.state, state.cpu)});
  }
  void add(const EventRecord& event) {
    event_times_.add({event.time, event.time});
    events_.push_back({bits(event.time), bits(event.value), joined(event.type, event.cpu)});
  }
  void add(const MessageRecord& message);
  void append(ThreadRecords&& later);

  /// These unpack, at a few nanoseconds a record. States and events come by time, then in the order added.
  std::vector<StateRecord> states() const;
  std::vector<EventRecord> events() const;
  std::vector<EventRecord> events(const RecordSelection& selection) const;
  /// As events(), but takes no memory if they were added in the order of time.
  void for_each_event(const RecordSelection& selection, auto visit) const {
    if (event_times_.is_rising) return for_each_event_as_added(selection, visit);
    for (const EventRecord& event : events(selection)) visit(event);
  }
  std::size_t event_count() const { return events_.size(); }
  /// All that the thread sends or receives, in the order added; a message to itself is there once.
  std::vector<MessageRecord> messages() const;

  void serialize(auto& archive) { archive(states_, events_, messages_, event_times_); }

 private:
  /// Of a series of times.
  struct TimeOrder {
    TraceTime first = INT64_MAX;  ///< the lowest
    TraceTime last = 0;           ///< the highest
    bool is_rising = true;

    void add(const TimeOrder& later) {
      is_rising &= later.is_rising && later.first >= last;
      first = std::min(first, later.first);
      last = std::max(last, later.last);
    }
    void serialize(auto& archive) { archive(first, last, is_rising); }
  };

  void for_each_event_as_added(const RecordSelection& selection, auto visit) const {
    events_.for_each([&](const auto& fields) {
      const auto [time, value, type_and_cpu] = fields;
      const auto type = static_cast<EventType>(type_and_cpu);
      if (!selection.has_event_type(type)) return;
      visit(EventRecord{static_cast<TraceTime>(time), static_cast<std::int64_t>(value), type,
                        static_cast<CpuNumber>(type_and_cpu >> 32)});
    });
  }

  static std::uint64_t bits(std::int64_t number) { return static_cast<std::uint64_t>(number); }
  /// The CPU seldom changes, so it mostly takes no room.
  static std::uint64_t joined(std::uint32_t number, CpuNumber cpu) {
    return std::uint64_t{cpu} << 32 | number;
  }

  PackedRows<3> states_;
  PackedRows<3> events_;
  PackedRows<10> messages_;
  TimeOrder event_times_;
};

/// Records by thread. A thread without any takes only a pointer.
class TraceRecords {
 public:
  explicit TraceRecords(ObjectIndex thread_count = 0) : threads_(thread_count) {}

  /// Empty for a thread whose records another rank holds.
  const ThreadRecords& of(ObjectIndex thread) const;
  ThreadRecords& edit(ObjectIndex thread) {
    if (!threads_[thread]) [[unlikely]] {
      threads_[thread] = std::make_unique<ThreadRecords>();
    }
    return *threads_[thread];
  }
  /// Gives the message to both of its threads.
  void add(const MessageRecord& message);
  /// Removes a thread's records; null if it has none.
  std::unique_ptr<ThreadRecords> take(ObjectIndex thread) { return std::move(threads_[thread]); }

 private:
  std::vector<std::unique_ptr<ThreadRecords>> threads_;
};

}  // namespace headroom
