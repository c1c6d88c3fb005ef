#include "analysis/views/thread_marks.hpp"

namespace headroom::views {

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

}  // namespace headroom::views
