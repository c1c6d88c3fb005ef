#include "io/ovni/events.hpp"

#include <algorithm>

#include "analysis/base/error.hpp"
#include "io/file/input_file.hpp"

namespace headroom::ovni {

EventReader::EventReader(const Stream& stream, std::uint64_t end, std::size_t buffer_bytes)
    : stream_(&stream), end_(end), buffer_bytes_(buffer_bytes) {
  constexpr std::string_view header{"ovni\1\0\0\0", 8};
  fill(buffer_bytes);
  const std::string_view start(buffer_.data(), std::min(filled_, header.size()));
  if (start == header) {
    cursor_ = header.size();
  } else if (start.size() == header.size() && start.starts_with("ovni")) {
    throw InputError(
        "{}: expected a little-endian stream of version 1; emulate the trace with ovniemu and give "
        "its cpu.prv",
        stream.path);
  }
}

bool EventReader::fill_for_next_event() {
  // The writer's own buffer holds 2 MiB.
  constexpr std::size_t longest_event = 4 << 20;
  if (buffer_offset_ + filled_ < end_) fill(buffer_bytes_);
  if (filled_ - cursor_ < Event::header_bytes) return false;
  const std::size_t length = Event::length_at(&buffer_[cursor_]);
  if (length > longest_event || offset() + length > end_) return false;
  if (length > filled_ - cursor_) fill(length);
  return length <= filled_ - cursor_;
}

void EventReader::fill(std::size_t bytes) {
  buffer_offset_ = offset();
  cursor_ = 0;
  const std::size_t count = std::min<std::uint64_t>(bytes, end_ - buffer_offset_);
  // Event::length_at() may look past an event that is cut short.
  buffer_.resize(count + Event::jumbo_header_bytes);
  filled_ = count == 0 ? 0 : InputFile(stream_->path).read_into(buffer_offset_, {buffer_.data(), count});
}

SortedEvents::SortedEvents(const Stream& stream, const StreamOrder& order, std::size_t buffer_bytes)
    : reader_(stream, order.end, buffer_bytes), later_(order.late_events), timely_(reader_.next()) {
  next_late();
  is_late_first_ = is_late_first();
}

void SortedEvents::next_late() {
  late_ = later_.empty() ? Event() : Event(later_.substr(0, Event::length_at(&later_.front())));
  later_.remove_prefix(late_.bytes().size());
}

}  // namespace headroom::ovni
