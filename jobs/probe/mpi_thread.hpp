#pragma once

#include "jobs/probe/thread.hpp"

// The calling thread's end of its MpiQueue.

namespace headroom::probe {

struct MpiCallFrame;

/// From the return of MPI_Init of a library that the probe knows.
inline constinit std::atomic<bool> is_recording_mpi = false;

struct MpiThread {
  MpiQueue* queue = nullptr;  ///< null until its first call
  std::uint64_t written = 0;
  std::uint64_t limit = 0;                   ///< at which `record` must be woken
  const MpiCallFrame* outer_call = nullptr;  ///< the outermost that has not returned
  const std::uint64_t* outer_frame_record = nullptr;
  std::uint64_t outer_return_address = 0;
  std::span<std::byte> buffer;

  /// False, and the loss is noted, if the thread has no channel.
  bool open() { return queue || open_queue(); }

  [[gnu::always_inline]] void add(std::uint64_t head, std::uint64_t envelope = 0,
                                  std::uint64_t communicator = 0, std::uint64_t request = 0) {
    if (written == limit) [[unlikely]]
      make_room();
    queue->records[written++ % queue->records.size()] = {head, envelope, communicator, request};
  }
  void publish() const { queue->written.store(written, std::memory_order_release); }

  /// Memory for one call, with any content. Null, and the loss is noted, if there is none.
  std::byte* room_for(std::size_t bytes) { return bytes <= buffer.size() ? buffer.data() : enlarge(bytes); }

 private:
  bool open_queue();
  void make_room();
  std::byte* enlarge(std::size_t bytes);
};
inline constinit thread_local MpiThread mpi_thread;

void end_mpi_thread();
/// A forked child is no rank.
void leave_parents_mpi();

}  // namespace headroom::probe
