#include "io/probe/mpi_log.hpp"

#include <utility>

namespace headroom::probe {
namespace {

constexpr int log_time_bits = 62;

/// Seven bits a byte, the lowest first. The high bit says that more follow.
[[gnu::always_inline]] inline void put_number(char*& column, std::uint64_t number) {
  for (; number >= 0x80; number >>= 7) *column++ = static_cast<char>(number | 0x80);
  *column++ = static_cast<char>(number);
}

/// The same, without a branch between one byte and two, which no processor can foresee of a short time.
[[gnu::always_inline]] inline void put_time(char*& column, std::uint64_t time_ns) {
  if (time_ns >= 1 << 14) return put_number(column, time_ns);
  const bool is_long = time_ns >= 0x80;
  column[0] = static_cast<char>(time_ns | unsigned{is_long} << 7);
  column[1] = static_cast<char>(time_ns >> 7);
  column += 1 + is_long;
}

/// Makes a small difference of either sign a small number.
template <class Unsigned>
Unsigned folded(Unsigned difference) {
  return difference << 1 ^ (Unsigned{0} - (difference >> (8 * sizeof difference - 1)));
}

template <class Unsigned>
Unsigned unfolded(std::uint64_t number) {
  return static_cast<Unsigned>(number >> 1 ^ (0 - (number & 1)));
}

}  // namespace

/// With room for any entry.
[[gnu::always_inline]] inline char* MpiLogWriter::end_of(std::size_t column) {
  constexpr std::size_t longest_entry = 96;
  if (sizes_[column] + longest_entry > columns_[column].size()) [[unlikely]]
    columns_[column].resize(2 * (sizes_[column] + longest_entry));
  return &columns_[column][sizes_[column]];
}

inline void MpiLogWriter::note_ends(const char* pattern, const char* times) {
  sizes_ = {static_cast<std::size_t>(pattern - columns_[0].data()),
            static_cast<std::size_t>(times - columns_[1].data())};
}

void MpiLogWriter::add(const LoggedGap& gap) {
  char *pattern = end_of(0), *times = end_of(1);
  put_number(pattern, gap_kind);
  put_number(times, gap.calls);
  put_number(times, gap.begin_ns - time_ns_);
  put_number(times, gap.end_ns - gap.begin_ns);
  note_ends(pattern, times);
  time_ns_ = gap.end_ns;
  serial_ += gap.calls;
}

void MpiLogWriter::add(const LoggedCall& call) {
  char *pattern = end_of(0), *times = end_of(1);
  const std::uint64_t before_ns = call.enter_ns - time_ns_, within_ns = call.leave_ns - call.enter_ns;
  time_ns_ = call.leave_ns;
  ++serial_;
  put_number(pattern, std::uint64_t{call.site} << kind_bits | call_kind);
  put_time(times, before_ns);
  put_time(times, within_ns);
  note_ends(pattern, times);
}

void MpiLogWriter::add(const LoggedEnd& end) {
  char *pattern = end_of(0), *times = end_of(1);
  const bool is_message = end.kind != LoggedEnd::collective;
  put_number(pattern, unsigned{end.flags} << kind_bits | end.kind);
  put_number(pattern, end.communicator ^ std::exchange(communicator_, end.communicator));
  put_number(pattern, end.peer);
  put_number(pattern, is_message ? folded(end.tag - std::exchange(tag_, end.tag)) : end.tag);
  put_number(pattern, folded(end.number - std::exchange(expected_number(end), end.number + 1)));
  for (const CallSerial call : {end.posting, end.completing})
    put_number(pattern, call == 0 ? 0 : serial_ + 1 - call);
  if (is_message) put_number(pattern, end.amount);
  if ((end.flags & LoggedEnd::is_non_blocking) != 0) put_number(times, folded(time_ns_ - end.amount));
  note_ends(pattern, times);
}

MpiColumns MpiLogWriter::take() {
  return {columns_[0].substr(0, std::exchange(sizes_[0], 0)),
          columns_[1].substr(0, std::exchange(sizes_[1], 0))};
}

std::uint64_t MpiLogReader::take_long_number(std::string_view& column) {
  std::uint64_t number = 0;
  for (int shift = 0; shift < 64 && !column.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(column.front());
    column.remove_prefix(1);
    number |= std::uint64_t{byte & 0x7fU} << shift;
    if (byte < 0x80) return number;
  }
  throw MpiLogError("a number has no end");
}

std::uint64_t MpiLogReader::take_time() {
  const std::uint64_t step_ns = take_number(times_);
  time_ns_ += step_ns;
  if ((step_ns | time_ns_) >> log_time_bits != 0) throw MpiLogError("a time is out of range");
  return time_ns_;
}

CallSerial MpiLogReader::take_serial() {
  const std::uint64_t distance = take_number(pattern_);
  if (distance > serial_) throw MpiLogError("a message names a call before the first");
  return distance == 0 ? 0 : serial_ + 1 - distance;
}

LoggedCall MpiLogReader::take_call(std::uint64_t site) {
  ++serial_;
  return {take_time(), take_time(), static_cast<std::uint32_t>(site)};
}

LoggedGap MpiLogReader::take_gap() {
  const LoggedGap gap{take_number(times_), take_time(), take_time()};
  serial_ += gap.calls;
  if ((gap.calls | serial_) >> log_time_bits != 0) throw MpiLogError("too many calls are left out");
  return gap;
}

LoggedEnd MpiLogReader::take_end(std::uint64_t kind, std::uint64_t flags) {
  if (kind > LoggedEnd::collective) throw MpiLogError("an event is of no known kind");
  LoggedEnd end{static_cast<LoggedEnd::Kind>(kind), static_cast<std::uint8_t>(flags)};
  const bool is_message = end.kind != LoggedEnd::collective;
  end.communicator = communicator_ ^= take_number(pattern_);
  end.peer = static_cast<std::uint32_t>(take_number(pattern_));
  const std::uint64_t tag = take_number(pattern_);
  end.tag = is_message ? tag_ += unfolded<std::uint32_t>(tag) : static_cast<std::uint32_t>(tag);
  std::uint32_t& expected = expected_number(end);
  end.number = expected + unfolded<std::uint32_t>(take_number(pattern_));
  expected = end.number + 1;
  end.posting = take_serial();
  end.completing = take_serial();
  if (is_message) end.amount = take_number(pattern_);
  if ((end.flags & LoggedEnd::is_non_blocking) != 0)
    end.amount = time_ns_ - unfolded<std::uint64_t>(take_number(times_));
  if (end.amount >> log_time_bits != 0) throw MpiLogError("a size or time is out of range");
  return end;
}

}  // namespace headroom::probe
