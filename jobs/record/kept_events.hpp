#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <vector>

#include "io/probe/mpi_log.hpp"

namespace headroom::jobs {

/// The first `width_ns` of every `period_ns` on the wall clock. Both are powers of two, so the windows that
/// ranks choose without a word to each other begin together, and the narrower lie within the wider.
struct EventWindows {
  std::uint64_t wall_offset_ns = 0;
  std::uint64_t period_ns = 1;
  std::uint64_t width_ns = 1;

  bool holds(std::uint64_t time_ns) const {
    return ((time_ns + wall_offset_ns) & (period_ns - 1)) < width_ns;
  }
  /// Leaves half of the time that they held, for events that are spread over so long.
  void halve(std::uint64_t spread_ns);
};

/// Of a rank that has so many fellows.
std::uint64_t default_event_bytes(int ranks);

/// A call, as its messages refer to it.
struct CallMark {
  probe::CallSerial serial = 0;  ///< 0 if the collection was paused
  std::uint64_t leave_ns = 0;
  std::uint32_t thread = 0;
  bool is_always_kept = false;
};

/// The events of one process. Whenever they outgrow their budget, half of them are dropped.
class KeptEvents {
 public:
  using Sink = std::function<void(std::string_view)>;
  struct ThreadLog {
    std::uint32_t log = 0;
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
  };

  /// `sink` gets whole chunks: without a budget as they fill, and else from finish().
  KeptEvents(std::optional<std::uint64_t> budget_bytes, std::uint64_t wall_offset_ns, Sink sink);

  /// Threads are numbered from 0.
  void add_thread(std::uint32_t log) { threads_.emplace_back().total.log = log; }

  CallMark add_call(std::uint32_t thread_number, const probe::LoggedCall& call) {
    Thread& thread = threads_[thread_number];
    if (thread.writer.bytes() >= chunk_bytes_) [[unlikely]]
      make_room(thread);
    if (call.is_always_kept) ++always_kept_;
    keep_or_drop(thread, call);
    return {++thread.total.calls, call.leave_ns, thread_number, call.is_always_kept};
  }

  bool is_kept(const CallMark& call) const {
    return call.serial != 0 && call.leave_ns <= closed_ns_ &&
           (call.is_always_kept || windows_.holds(call.leave_ns));
  }
  /// It goes with the thread that posted a send, or that completed anything else. `end` gets the serials.
  void add_end(probe::LoggedEnd end, const CallMark& posting, const CallMark& completing);
  /// Leaves out all calls that end later.
  void close(std::uint64_t time_ns) { closed_ns_ = std::min(closed_ns_, time_ns); }

  /// Call once.
  std::vector<ThreadLog> finish();

 private:
  struct Chunk {
    probe::MpiColumns columns;
    std::string stored;
  };
  struct Thread {
    probe::MpiLogWriter writer;
    std::vector<Chunk> chunks;
    ThreadLog total;
  };
  class Sieve;

  bool keep_or_drop(Thread& thread, const probe::LoggedCall& call) {
    if (!is_kept({1, call.leave_ns, 0, call.is_always_kept})) {
      thread.writer.add(probe::LoggedGap{1, call.enter_ns, call.leave_ns});
      return false;
    }
    thread.writer.add(call);
    if (++kept_calls_ % calls_for_each_mark == 0 && budget_bytes_) marks_ns_.push_back(call.leave_ns);
    return true;
  }
  void end_chunk(Thread& thread);
  void make_room(Thread& thread);
  void thin_to_budget();

  static constexpr std::uint64_t calls_for_each_mark = 32;

  std::optional<std::uint64_t> budget_bytes_;
  std::size_t chunk_bytes_;
  EventWindows windows_;
  Sink sink_;
  std::vector<Thread> threads_;
  std::uint64_t stored_bytes_ = 0;
  std::uint64_t always_kept_ = 0;
  std::uint64_t kept_calls_ = 0;
  std::vector<std::uint64_t> marks_ns_;  ///< tell where in time the kept calls lie
  std::uint64_t closed_ns_ = UINT64_MAX;
};

}  // namespace headroom::jobs
