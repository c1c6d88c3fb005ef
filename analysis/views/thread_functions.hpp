#pragma once

#include "analysis/views/function_table.hpp"
#include "analysis/views/thread_marks.hpp"
#include "analysis/views/view_result.hpp"

// A thread function turns one thread's records into steps. Each of its triggers that passes the filter opens
// one.

namespace headroom::views {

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
