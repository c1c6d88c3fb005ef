#pragma once

#include <string_view>

#include "jobs/probe/shared_memory.hpp"
#include "jobs/probe/system_call.hpp"

// The calling thread's side of the shared memory. Everything here may be used in a signal handler, and keeps
// errno. Nothing in the probe allocates or takes a lock.

namespace headroom::probe {

/// Null in a process that could not reach `record`; the probe then only passes calls on.
inline constinit Control* control = nullptr;
inline constinit std::uint32_t this_image = 0;
inline constinit std::uint32_t this_pid = 0;

/// False in the child of a vfork or a bare clone, which has our variables but none of what they describe.
inline bool is_this_process() { return system_call(SYS_getpid) == this_pid; }

struct Thread {
  Channel* channel = nullptr;  ///< null if it is not measured
  std::uint32_t tid = 0;
  bool is_writing = false;
  std::size_t open_tasks = 0;  ///< of the ITT API
};
inline constinit thread_local Thread this_thread;

inline bool is_collecting() {
  return this_thread.channel && !control->is_paused.load(std::memory_order_relaxed);
}

template <class Plain>
std::string_view bytes_of(const Plain& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

/// The right to write to the thread's channel. A signal handler that interrupts its holder does not get it.
class Writer {
 public:
  Writer() : channel_(this_thread.is_writing ? nullptr : this_thread.channel) {
    if (channel_) this_thread.is_writing = true;
    std::atomic_signal_fence(std::memory_order_seq_cst);
  }
  ~Writer() {
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (channel_) this_thread.is_writing = false;
  }
  Writer(const Writer&) = delete;
  Writer& operator=(const Writer&) = delete;

  /// The other members need this to be true.
  explicit operator bool() const { return channel_ != nullptr; }

  /// False if the queue has no room.
  bool send(MessageKind kind, std::string_view body = {}, std::string_view rest = {}) const;
  /// Finds or makes it. The key's image is filled in.
  Tally& tally(TallyKey key) const;
  void add(TallyKey key, std::uint64_t duration_ns) const;

 private:
  Tally& find_or_make(const TallyKey& key) const;

  Channel* channel_;
};

void add_to_tally(const TallyKey& key, std::uint64_t duration_ns);

/// Waits until `record` has read the counters of this process's threads.
void request_thread_scan();

}  // namespace headroom::probe
