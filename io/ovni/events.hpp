#pragma once

#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "io/ovni/folder.hpp"

// A stream is "ovni" and a version (8 bytes, not in the oldest traces), then events without padding:
//
//   byte 0      flags: the payload has n + 1 bytes for a low nibble n > 0; 0x10 marks a jumbo event
//   bytes 1-3   three letters: model, category, value
//   bytes 4-11  the node's clock, in ns
//   then        the payload; in a jumbo event, a 32-bit length and that many bytes

namespace headroom::ovni {

/// A view of one event's bytes.
class Event {
 public:
  static constexpr std::size_t header_bytes = 12;
  static constexpr std::size_t jumbo_header_bytes = 16;

  Event() = default;
  explicit Event(std::string_view bytes) : bytes_(bytes) {}

  /// How long the event at `start` is. Reads jumbo_header_bytes at most.
  static std::size_t length_at(const char* start) {
    if (is_jumbo(*start)) [[unlikely]] {
      return jumbo_header_bytes + load<std::uint32_t>(start + header_bytes);
    }
    const std::size_t nibble = *start & 0xf;
    return header_bytes + nibble + (nibble != 0 ? 1 : 0);
  }

  explicit operator bool() const { return !bytes_.empty(); }
  std::string_view bytes() const { return bytes_; }
  std::string_view code() const { return {bytes_.data() + 1, 3}; }
  std::int64_t clock() const { return load<std::int64_t>(bytes_.data() + 4); }
  std::string_view payload() const {
    return bytes_.substr(is_jumbo(bytes_[0]) ? jumbo_header_bytes : header_bytes);
  }
  /// 0 past the end of the payload: older releases wrote fewer fields.
  template <class Number>
  Number field(std::size_t offset) const {
    const std::string_view bytes = payload();
    return offset + sizeof(Number) <= bytes.size() ? load<Number>(bytes.data() + offset) : 0;
  }

 private:
  static bool is_jumbo(char flags) { return (flags & 0x10) != 0; }
  template <class Number>
  static Number load(const char* bytes) {
    Number number;
    std::memcpy(&number, bytes, sizeof number);
    return number;
  }

  std::string_view bytes_;
};

/// The events of a stream in the order written. The file is open only while the buffer is filled, so a loom
/// may have more threads than a process may have open files.
class EventReader {
 public:
  /// Reads no further than `end`.
  EventReader(const Stream& stream, std::uint64_t end, std::size_t buffer_bytes);

  /// Valid until the next call. Empty when no whole event is left.
  Event next() {
    if (filled_ - cursor_ < Event::jumbo_header_bytes ||
        Event::length_at(&buffer_[cursor_]) > filled_ - cursor_) [[unlikely]] {
      if (!fill_for_next_event()) return {};
    }
    const Event event({&buffer_[cursor_], Event::length_at(&buffer_[cursor_])});
    cursor_ += event.bytes().size();
    return event;
  }

  /// Of the event that next() will give.
  std::uint64_t offset() const { return buffer_offset_ + cursor_; }

 private:
  bool fill_for_next_event();
  void fill(std::size_t bytes);

  const Stream* stream_;
  std::uint64_t end_;
  std::size_t buffer_bytes_;
  std::vector<char> buffer_;  ///< stays in place when the reader is moved
  std::uint64_t buffer_offset_ = 0;
  std::size_t cursor_ = 0;
  std::size_t filled_ = 0;
};

/// What must be known of a stream to read it in the order of time.
struct StreamOrder {
  std::uint64_t end = 0;    ///< of the events that can be used
  std::string late_events;  ///< those written after a later one, by time
};

/// The events of a stream as a stable sort by clock would order them.
class SortedEvents {
 public:
  SortedEvents(const Stream& stream, const StreamOrder& order, std::size_t buffer_bytes);
  SortedEvents(SortedEvents&&) = default;

  /// Empty at the end.
  Event front() const { return is_late_first_ ? late_ : timely_; }
  void pop() {
    if (is_late_first_) [[unlikely]] {
      next_late();
    } else {
      const std::int64_t latest = timely_.clock();
      do timely_ = reader_.next();
      while (timely_ && timely_.clock() < latest);
    }
    is_late_first_ = is_late_first();
  }

 private:
  bool is_late_first() const { return late_ && (!timely_ || late_.clock() < timely_.clock()); }
  void next_late();

  EventReader reader_;
  std::string_view later_;
  Event timely_;
  Event late_;
  bool is_late_first_ = false;
};

}  // namespace headroom::ovni
