#pragma once

#include <array>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

// The MPI events that are kept of one thread. Each entry is a few numbers of variable length, mostly
// differences from earlier entries. What repeats with the program's iterations goes into one column, and the
// times into another, so the first compresses to almost nothing.
//
// The file rank<R>.mpi is `mpi_log_magic`, and then chunks: a MpiChunkHeader and its two columns. A thread's
// chunks are in order, and each goes on where the one before it ended.

namespace headroom::probe {

inline constexpr std::string_view mpi_log_magic = "headroom mpi 1\n";

struct MpiChunkHeader {
  static constexpr std::uint32_t most_column_bytes = 1 << 20;

  std::uint32_t log = 0;  ///< MpiThreadSums::log
  std::array<std::uint32_t, 2> plain_bytes{};
  std::array<std::uint32_t, 2> stored_bytes{};  ///< a zstd frame, unless it equals `plain_bytes`
};

/// The pattern, and the times.
using MpiColumns = std::array<std::string, 2>;

/// Counts a thread's calls from 1, whether they are kept or not. 0 is none.
using CallSerial = std::uint64_t;

struct LoggedCall {
  std::uint64_t enter_ns = 0;
  std::uint64_t leave_ns = 0;
  std::uint32_t site = 0;
};

/// Calls in a row that are left out.
struct LoggedGap {
  std::uint64_t calls = 0;
  std::uint64_t begin_ns = 0;
  std::uint64_t end_ns = 0;
};

/// One end of a message, or a part in a collective. It comes after the calls that it names.
struct LoggedEnd {
  enum Kind : std::uint8_t { send = 2, receive, collective };
  enum Flag : std::uint8_t { is_root = 1, sends = 2, receives = 4, joins_groups = 8, is_non_blocking = 16 };

  Kind kind = send;
  std::uint8_t flags = 0;
  std::uint32_t number = 0;
  std::uint32_t peer = 0;  ///< a world rank; of a collective, how many members it has
  std::uint32_t tag = 0;   ///< of a collective, the site that tells its kind
  std::uint64_t communicator = 0;
  std::uint64_t amount = 0;  ///< bytes; of a non-blocking collective, when it began
  CallSerial posting = 0;
  CallSerial completing = 0;
};

/// What both directions remember of the entries so far.
class MpiLogState {
 public:
  /// Of the last call that is in the log, or in one of its gaps.
  CallSerial serial() const { return serial_; }

 protected:
  static constexpr unsigned call_kind = 0, gap_kind = 1, kind_bits = 3;

  /// The number that the next such end is likely to have.
  std::uint32_t& expected_number(const LoggedEnd& end) {
    const std::uint64_t envelope =
        end.kind == LoggedEnd::collective ? 0 : std::uint64_t{end.peer} << 32 | end.tag;
    return expected_numbers_[(end.communicator + 4 * envelope + end.kind) * 0x9e37'79b9'7f4a'7c15 >> 54];
  }

  CallSerial serial_ = 0;
  std::uint64_t time_ns_ = 0;
  std::uint64_t communicator_ = 0;
  std::uint32_t tag_ = 0;

 private:
  std::array<std::uint32_t, 1024> expected_numbers_{};
};

/// Calls and gaps must come in the order of time.
class MpiLogWriter : public MpiLogState {
 public:
  void add(const LoggedCall& call);
  void add(const LoggedGap& gap);
  void add(const LoggedEnd& end);

  std::size_t bytes() const { return sizes_[0] + sizes_[1]; }
  /// What was added since the last time.
  MpiColumns take();

 private:
  char* end_of(std::size_t column);
  void note_ends(const char* pattern, const char* times);

  MpiColumns columns_;
  std::array<std::size_t, 2> sizes_{};
};

/// Says what is wrong with a log, whose file the caller names.
class MpiLogError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class MpiLogReader : public MpiLogState {
 public:
  /// Hands each entry of the next chunk to `visitor.add()`. Times stay below 2^62.
  void read(const MpiColumns& columns, auto& visitor) {
    pattern_ = columns[0];
    times_ = columns[1];
    while (!pattern_.empty()) {
      const std::uint64_t head = take_number(pattern_), kind = head % (1 << kind_bits);
      if (kind == call_kind) {
        visitor.add(take_call(head >> kind_bits));
      } else if (kind == gap_kind) {
        visitor.add(take_gap());
      } else {
        visitor.add(take_end(kind, head >> kind_bits));
      }
    }
    if (!times_.empty()) throw MpiLogError("a chunk has more times than events");
  }

 private:
  static std::uint64_t take_number(std::string_view& column) {
    if (column.empty() || static_cast<signed char>(column.front()) < 0) return take_long_number(column);
    const auto number = static_cast<unsigned char>(column.front());
    column.remove_prefix(1);
    return number;
  }
  static std::uint64_t take_long_number(std::string_view& column);
  std::uint64_t take_time();
  CallSerial take_serial();
  LoggedCall take_call(std::uint64_t site);
  LoggedGap take_gap();
  LoggedEnd take_end(std::uint64_t kind, std::uint64_t flags);

  std::string_view pattern_, times_;
};

}  // namespace headroom::probe
