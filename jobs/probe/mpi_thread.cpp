#include "jobs/probe/mpi_thread.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "jobs/probe/interpose.hpp"

namespace headroom::probe {

bool MpiThread::open_queue() {
  if (!this_thread.channel) {
    control->has_lost_mpi_calls = true;
    return false;
  }
  queue = &this_thread.channel->mpi;
  limit = written = queue->written;
  add(head_of(MpiRecordKind::new_thread, 0, this_image),
      envelope_of(static_cast<std::int32_t>(this_pid), static_cast<std::int32_t>(this_thread.tid)));
  return true;
}

/// `record` is woken before the queue is full, so that the thread seldom has to wait. Patience
/// is counted in turns, as the whole job may be suspended for any time.
void MpiThread::make_room() {
  constexpr long turn_ns = 100'000'000, most_turns = 600;
  const std::uint64_t capacity = queue->records.size();
  const auto is_full = [&] { return written - queue->read >= capacity; };
  publish();
  control->mpi_wakeup.wake();
  for (std::uint64_t turns = 0, turn_end_ns = 0; is_full() && !control->has_lost_mpi_calls;) {
    const std::uint32_t wakeups = queue->room.value;
    queue->is_awaited = true;
    if (is_full()) queue->room.wait_while(wakeups, turn_ns);
    if (const std::uint64_t time_ns = now_ns(); time_ns >= turn_end_ns) {
      turn_end_ns = time_ns + turn_ns;
      ++turns;
    }
    if (turns > most_turns || control->is_unattended) control->has_lost_mpi_calls = true;
  }
  // On one CPU it cannot run beside us. Waiting for it then stops ranks in step at the same call, whereas the
  // scheduler would stop one after the other, and each would hold up the rest.
  limit = written + (control->cpus == 1 ? capacity : capacity * 3 / 4);
  if (!control->has_lost_mpi_calls) limit = std::min(limit, queue->read + capacity);
}

std::byte* MpiThread::enlarge(std::size_t bytes) {
  const KeptErrno kept;
  bytes = std::bit_ceil(std::max<std::size_t>(bytes, 4096));
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    control->has_lost_mpi_calls = true;
    return nullptr;
  }
  if (!buffer.empty()) ::munmap(buffer.data(), buffer.size());
  buffer = {static_cast<std::byte*>(memory), bytes};
  return buffer.data();
}

void end_mpi_thread() {
  if (!mpi_thread.buffer.empty()) ::munmap(mpi_thread.buffer.data(), mpi_thread.buffer.size());
  mpi_thread = {};
}

void leave_parents_mpi() {
  is_recording_mpi = false;
  mpi_thread.queue = nullptr;
}

}  // namespace headroom::probe
