#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "analysis/views/filter.hpp"
#include "analysis/views/function_table.hpp"
#include "analysis/views/view_result.hpp"

// A thread function turns one thread's records into steps. Each of its triggers that passes the filter opens
// one.

namespace headroom::views {

// The points in time at which a thread's records may open an interval, in Paraver's order.

/// Of records at one time, the lower comes first.
enum class RecordOrder : std::uint8_t {
  state_end,
  physical_receive,
  logical_send,
  physical,
  event,
  state_begin
};

/// Where a record stands among those of its thread and of its CPU.
struct RecordMark {
  double time;
  CpuNumber cpu;
  RecordOrder order;
  bool passes = true;  ///< the filter
  bool is_state_end = false;
};

struct MessageMark : RecordMark {
  MessagePoint point;
  const MessageRecord* message;
};

/// Calls `visit(mark, state)` for the begin and the end of each state, in order; `state` is null at an end.
void for_each_state_mark(const std::vector<StateRecord>& states, auto visit) {
  const auto end_of = [](const StateRecord& state, RecordOrder order) {
    return RecordMark{static_cast<double>(state.end), state.cpu, order, true, true};
  };
  // A heap of the ends to come. Only states that overlap, or end before they begin, make it longer than one.
  std::vector<const StateRecord*> open;
  const auto ends_later = [](auto* left, auto* right) {
    return std::tie(left->end, left) > std::tie(right->end, right);
  };
  for (const StateRecord& state : states) {
    if (state.end < state.begin) open.push_back(&state);
  }
  std::ranges::make_heap(open, ends_later);
  const auto close_until = [&](TraceTime time) {
    for (; !open.empty() && open.front()->end <= time; open.pop_back()) {
      visit(end_of(*open.front(), RecordOrder::state_end), nullptr);
      if (open.size() > 1) std::ranges::pop_heap(open, ends_later);
    }
  };
  for (const StateRecord& state : states) {
    close_until(state.begin);
    visit(RecordMark{static_cast<double>(state.begin), state.cpu, RecordOrder::state_begin}, &state);
    if (state.end == state.begin) {
      visit(end_of(state, RecordOrder::state_begin), nullptr);
    } else if (state.end > state.begin) {
      open.push_back(&state);
      if (open.size() > 1) std::ranges::push_heap(open, ends_later);
    }
  }
  close_until(INT64_MAX);
}

/// The `wanted` points that `messages` leave on `thread`, whether or not they pass.
std::vector<MessageMark> message_marks(const std::vector<MessageRecord>& messages, ObjectIndex thread,
                                       MessagePoints wanted, const RecordFilter& filter,
                                       const TraceLayout& layout);

inline bool comes_before(const RecordMark& left, const RecordMark& right) {
  return left.time != right.time ? left.time < right.time : left.order < right.order;
}

/// The begins and ends of all states, and the `wanted` events, whether or not they pass.
std::vector<RecordMark> state_and_event_marks(const ThreadRecords& records, const RecordFilter& filter,
                                              const RecordSelection& wanted);

struct ThreadInput {
  const Trace& trace;
  ObjectIndex thread;
  const RecordFilter& filter;
  const Parameters& parameters;
  TimeScale scale;  ///< to the window's unit

  const ThreadRecords& records() const { return trace.records.of(thread); }
};

/// Collects a thread's steps. Of several at time 0 only the last counts, and none counts after the trace's
/// end.
class StepWriter {
 public:
  /// `triggers`, if given, gets the record that opened each step but the first and the last, and any at time
  /// 0.
  StepWriter(const Trace& trace, std::vector<RecordMark>* triggers)
      : end_(static_cast<double>(trace.end())), triggers_(triggers) {}

  /// For at most so many triggers. Memory that is not used is not touched.
  void reserve(std::size_t triggers) { steps_.reserve(triggers + 2); }
  /// Values are 0 before the first trigger and at the end of the trace, unless these are called.
  void set_first_value(double value) { steps_[0].value = value; }
  void set_last_value(double value) { last_value_ = value; }
  double value() const { return steps_[count_ - 1].value; }

  [[gnu::always_inline]] void open(const RecordMark& trigger, double value) {
    if (trigger.time > end_) return;
    if (trigger.time == 0) count_ = 0;
    if (count_ == steps_.size()) [[unlikely]] {
      make_room();
    }
    steps_[count_++] = {trigger.time, value};
    if (triggers_) triggers_->push_back(trigger);
  }

  Steps finish() && {
    steps_.resize(count_);
    steps_.push_back({end_, last_value_});
    if (steps_.size() < steps_.capacity() / 2) steps_.shrink_to_fit();
    return std::move(steps_);
  }

 private:
  /// Apart from open(), whose step would otherwise pass through the stack.
  [[gnu::noinline]] void make_room() {
    steps_.resize(count_ + std::clamp<std::size_t>(steps_.capacity() - count_, 1, 1024));
  }

  Steps steps_{{0, 0}};  ///< with room behind the first `count_`
  std::size_t count_ = 1;
  double end_;
  double last_value_ = 0;
  std::vector<RecordMark>* triggers_;
};

/// Calls `visit(last, next)` for each passing event and the one after it, which is null for the last.
/// `visit_first(event)` comes before these.
void for_each_event_pair(const ThreadInput& input, auto visit_first, auto visit) {
  bool has_last = false;
  SeenEvent last{};
  input.filter.for_each_passing_event(input.records(), [&](const SeenEvent& next) {
    if (std::exchange(has_last, true)) {
      visit(last, &next);
    } else {
      visit_first(next);
    }
    last = next;
  });
  if (has_last) visit(last, nullptr);
}

struct ThreadFunction {
  enum Reads : unsigned { states = 1, events = 2, messages = 4 };

  struct Code {
    unsigned reads;
    void (*evaluate)(const ThreadInput&, StepWriter&);
  };

  std::string_view name;
  ValueKind kind;
  Code code;
  std::array<double, 2> defaults{1, 1};

  bool is_driven_by_events() const { return (code.reads & (states | events)) == events; }
};

const ThreadFunction& thread_function(std::string_view name);

/// The part of the table in message_functions.cpp.
std::span<const ThreadFunction> message_functions();

}  // namespace headroom::views
