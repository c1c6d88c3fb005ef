#pragma once

#include <algorithm>
#include <functional>
#include <memory>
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
  probe::CallSerial serial = 0;  ///< 0 if it does not count
  std::uint64_t leave_ns = 0;
  std::uint32_t thread = 0;
  bool is_always_kept = false;

  /// By members, as a copy of the whole would wait for their recent stores.
  void assign(const CallMark& other) {
    serial = other.serial;
    leave_ns = other.leave_ns;
    thread = other.thread;
    is_always_kept = other.is_always_kept;
  }
};

/// The events of one process. Whenever they outgrow their budget, half of them are dropped. They are encoded
/// only when the program has ended, which then need not wait for that, unless there is no budget.
class KeptEvents {
 public:
  using Sink = std::function<void(std::string_view)>;
  struct ThreadLog {
    std::uint32_t log = 0;
    std::uint64_t calls = 0;
    std::uint64_t bytes = 0;
  };

  /// `sink` gets whole chunks.
  KeptEvents(std::optional<std::uint64_t> budget_bytes, std::uint64_t wall_offset_ns, Sink sink);

  /// Threads are numbered from 0.
  void add_thread(std::uint32_t log);

  /// Gives `mark`, which has all else, its serial.
  [[gnu::always_inline]] void add_call(CallMark& mark, std::uint64_t enter_ns, std::uint32_t site) {
    if (room_bytes_ < 0) [[unlikely]]
      make_room();
    Thread& thread = threads_[mark.thread];
    mark.serial = ++thread.total.calls;
    if (mark.is_always_kept) ++always_kept_;
    if (is_kept(mark)) {
      thread.add({enter_ns, mark.leave_ns, Stretch::of_call(site, mark.is_always_kept)});
      room_bytes_ -= std::int64_t{sizeof(Stretch)};
    } else {
      thread.leave_out({enter_ns, mark.leave_ns, Stretch::of_gap(1)});
    }
  }

  bool is_kept(const CallMark& call) const {
    return is_kept(call.leave_ns, call.is_always_kept) && call.serial != 0 && !is_closed_;
  }

  /// It goes with the thread that posted a send, or that completed anything else. The caller fills in all but
  /// the kind and the calls. Null if it is left out.
  [[gnu::always_inline]] probe::LoggedEnd* add_end(probe::LoggedEnd::Kind kind, const CallMark& posting,
                                                   const CallMark& completing) {
    const std::uint32_t owner =
        kind == probe::LoggedEnd::send || completing.serial == 0 ? posting.thread : completing.thread;
    const probe::CallSerial first = posting.thread == owner && is_kept(posting) ? posting.serial : 0;
    const probe::CallSerial last = completing.thread == owner && is_kept(completing) ? completing.serial : 0;
    if (!is_of_use(kind, first, last)) return nullptr;
    room_bytes_ -= std::int64_t{sizeof(probe::LoggedEnd)};
    probe::LoggedEnd& end = threads_[owner].ends.emplace_back();
    end.kind = kind;
    end.posting = first;
    end.completing = last;
    return &end;
  }

  /// Leaves out all calls and messages from now on.
  void close() { is_closed_ = true; }

  /// Call once.
  std::vector<ThreadLog> finish();

 private:
  /// A call that is kept, or a gap of some that are not.
  struct Stretch {
    std::uint64_t begin_ns, end_ns, content;

    static std::uint64_t of_call(std::uint64_t site, bool is_always_kept) {
      return 4 * site + (is_always_kept ? 3 : 1);
    }
    static std::uint64_t of_gap(std::uint64_t calls) { return 2 * calls; }
    bool is_gap() const { return content % 2 == 0; }
    std::uint64_t calls() const { return is_gap() ? content / 2 : 1; }
    bool is_always_kept() const { return content / 2 % 2 != 0; }
    std::uint32_t site() const { return static_cast<std::uint32_t>(content / 4); }
  };
  struct Thread {
    std::vector<Stretch> stretches;
    std::vector<probe::LoggedEnd> ends;
    std::unique_ptr<probe::MpiLogWriter> writer;  ///< without a budget
    ThreadLog total;

    /// By members, as a copy of the whole would wait for their stores.
    void add(const Stretch& stretch) {
      Stretch& added = stretches.emplace_back();
      added.begin_ns = stretch.begin_ns;
      added.end_ns = stretch.end_ns;
      added.content = stretch.content;
    }
    void leave_out(const Stretch& gap) {
      if (stretches.empty() || !stretches.back().is_gap()) return add(gap);
      stretches.back().end_ns = gap.end_ns;
      stretches.back().content += gap.content;
    }
  };

  static bool is_of_use(probe::LoggedEnd::Kind kind, probe::CallSerial posting,
                        probe::CallSerial completing) {
    return completing != 0 || (kind != probe::LoggedEnd::collective && posting != 0);
  }
  bool is_kept(std::uint64_t leave_ns, bool is_always_kept) const {
    return windows_.holds(leave_ns) || is_always_kept;
  }
  [[gnu::noinline]] void make_room();
  bool halve();
  void thin(Thread& thread) const;
  static std::string encoded(const Thread& thread, probe::MpiLogWriter& writer);
  void write(Thread& thread, const std::string& chunks);

  std::optional<std::uint64_t> budget_bytes_;
  EventWindows windows_;
  Sink sink_;
  std::vector<Thread> threads_;
  std::int64_t memory_bytes_;
  std::int64_t room_bytes_ = memory_bytes_;
  std::uint64_t always_kept_ = 0;
  bool is_closed_ = false;
};

}  // namespace headroom::jobs
