#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <vector>

#include "analysis/views/filter.hpp"

// The points in time at which a thread's records may open an interval, in Paraver's order.

namespace headroom::views {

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

}  // namespace headroom::views
