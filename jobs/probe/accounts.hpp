#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <string_view>

#include "analysis/model/resources.hpp"
#include "analysis/model/sampled_state.hpp"

// The parts of a Channel that hold a thread's blocked time and its use of files.

namespace headroom::probe {

/// Where a thread called a function that may block: enough to unwind its stack from outside.
struct WaitPlace {
  const void* callee = nullptr;  ///< null if the caller itself is the one that waits
  std::uint64_t return_address = 0;
  std::uint64_t stack_pointer = 0;
  std::uint64_t frame_pointer = 0;
  SampledState state{};
};

/// The kernel counts a thread's time on a CPU and waiting for one, and the rest is blocked. The probe and
/// `record` both sample that rest, and together never explain more than there is.
struct BlockedAccount {
  std::atomic<std::uint32_t> tid;  ///< 0 if blocked time is not sampled
  std::atomic<std::int64_t>
      accounted_ns;  ///< now_ns() less the kernel's two counts at the start, plus all explained since
  std::atomic<std::uint64_t> wait_begin_ns;  ///< by quick_ns(); 0 outside a wrapped call
  WaitPlace place;                           ///< of that call
};

/// From the text of a thread's schedstat file, "RUNNING READY TURNS".
struct SchedulerCounts {
  std::int64_t on_cpu_ns = 0;
  std::int64_t preempted_ns = 0;

  constexpr explicit SchedulerCounts(std::string_view text) {
    std::size_t at = 0;
    for (std::int64_t* count : {&on_cpu_ns, &preempted_ns}) {
      for (; at < text.size() && text[at] != ' '; ++at) *count = *count * 10 + (text[at] - '0');
      ++at;
    }
  }
};

/// The calls on files whose callers are recorded: those that read, those that write, and the rest.
inline constexpr auto file_functions = std::to_array<std::string_view>(
    {"read",      "pread",           "readv",     "preadv",   "aio_read",  "sendfile",
     "splice",    "copy_file_range",  //
     "write",     "pwrite",          "writev",    "pwritev",  "aio_write", "sendfile",
     "splice",    "copy_file_range", "open",      "fopen",    "close",     "fsync",
     "fdatasync", "sync_file_range", "ftruncate", "fallocate"});
inline constexpr std::uint16_t first_writing_function = 8, first_upkeep_function = 16;
/// Added to an index in `file_functions`, to tell it from one in `watched_calls`.
inline constexpr std::uint16_t file_call_base = 256;

consteval std::uint16_t file_function(std::string_view name, std::uint16_t index = 0) {
  while (file_functions[index] != name) ++index;
  return index;
}

struct FileTally {
  std::uint64_t name = 0;  ///< a hash of its path; 0 for a free place
  FileUse use;
};

/// A hash table. The path is sent when a tally is made, and the tally when it must make room.
struct FileTallies {
  FileUse unsent;  ///< of those for which the queue had no room
  std::array<FileTally, 512> by_name;
  /// The path that was last looked up: too large for the stack of a signal handler or a coroutine.
  std::uint64_t path_name;
  std::size_t path_bytes;
  std::array<char, 4096> path;
};

}  // namespace headroom::probe
