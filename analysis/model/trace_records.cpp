#include "analysis/model/trace_records.hpp"

#include <algorithm>

namespace headroom {
namespace {

std::int64_t as_signed(std::uint64_t field) { return static_cast<std::int64_t>(field); }
std::uint32_t as_32_bits(std::uint64_t field) { return static_cast<std::uint32_t>(field); }

template <class Record>
void order_by_time(std::vector<Record>& records, TraceTime Record::* time) {
  if (!std::ranges::is_sorted(records, {}, time)) std::ranges::stable_sort(records, {}, time);
}

}  // namespace

void RecordSelection::merge(const RecordSelection& other) {
  states |= other.states;
  messages |= other.messages;
  for (const auto& range : other.event_types) {
    if (std::ranges::find(event_types, range) == event_types.end()) event_types.push_back(range);
  }
}

void ThreadRecords::add(const MessageRecord& message) {
  const auto& [send, receive, bytes, tag] = message;
  messages_.push_back({send.thread, send.cpu, bits(send.logical), bits(send.physical), receive.thread,
                       receive.cpu, bits(receive.logical), bits(receive.physical), bits(bytes), bits(tag)});
}

void ThreadRecords::append(ThreadRecords&& later) {
  states_.append(std::move(later.states_));
  event_times_.add(later.event_times_);
  events_.append(std::move(later.events_));
  messages_.append(std::move(later.messages_));
}

std::vector<StateRecord> ThreadRecords::states() const {
  std::vector<StateRecord> states(states_.size());
  states_.for_each([next = states.data()](const auto& fields) mutable {
    *next++ = {as_signed(fields[0]), as_signed(fields[1]), as_32_bits(fields[2]),
               as_32_bits(fields[2] >> 32)};
  });
  order_by_time(states, &StateRecord::begin);
  return states;
}

std::vector<EventRecord> ThreadRecords::events() const { return events(RecordSelection::everything()); }

std::vector<EventRecord> ThreadRecords::events(const RecordSelection& selection) const {
  std::vector<EventRecord> events;
  events.reserve(events_.size());
  for_each_event_as_added(selection, [&](const EventRecord& event) { events.emplace_back() = event; });
  order_by_time(events, &EventRecord::time);
  return events;
}

std::vector<MessageRecord> ThreadRecords::messages() const {
  std::vector<MessageRecord> messages(messages_.size());
  messages_.for_each([next = messages.data()](const auto& fields) mutable {
    const auto end = [&](std::size_t at) {
      return MessageRecord::End{as_32_bits(fields[at]), as_32_bits(fields[at + 1]), as_signed(fields[at + 2]),
                                as_signed(fields[at + 3])};
    };
    *next++ = {end(0), end(4), as_signed(fields[8]), as_signed(fields[9])};
  });
  return messages;
}

const ThreadRecords& TraceRecords::of(ObjectIndex thread) const {
  static const ThreadRecords none;
  return threads_[thread] ? *threads_[thread] : none;
}

void TraceRecords::add(const MessageRecord& message) {
  edit(message.send.thread).add(message);
  if (message.receive.thread != message.send.thread) edit(message.receive.thread).add(message);
}

}  // namespace headroom
