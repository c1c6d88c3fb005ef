#pragma once

#include <linux/perf_event.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "jobs/system/process.hpp"

// The kernel's perf events: opening them, and emptying their buffers.

namespace headroom::jobs {

inline constexpr pid_t all_processes = -1;

/// An event of user mode alone, which is all that an ordinary user may have. Its times are CLOCK_MONOTONIC's.
perf_event_attr user_event(std::uint32_t type, std::uint64_t config);

/// On a thread wherever it runs, or on all_processes of one CPU. None, with errno set, if it is refused.
std::optional<Descriptor> open_event(const perf_event_attr& event, pid_t thread, int cpu = -1,
                                     int leader = -1);

/// The errno of opening the most modest event there is on a process (0: this one); 0 if that works.
int refusal_to_sample(pid_t process = 0);

/// These throw an InputError that says what to change: if the kernel does not allow that frequency, and if
/// this user may not open perf events.
void check_frequency(std::int64_t frequency_hz);
void check_perf_events_are_allowed();

struct KernelRecord {
  perf_event_header header{};
  std::string body;
};

/// An event with a ring buffer, which is locked memory.
class EventBuffer {
 public:
  /// `bytes` is a power of two and at least a page. None, with errno set, if the event or the memory is
  /// refused; for want of locked memory that is ENOMEM.
  static std::optional<EventBuffer> open(const perf_event_attr& event, pid_t thread, int cpu,
                                         std::size_t bytes);

  int descriptor() const { return event_.number(); }
  std::size_t bytes() const { return page_->data_size; }
  std::size_t free_bytes() const;
  std::vector<KernelRecord> take_records();
  void set_period(std::uint64_t period_ns) const;

 private:
  EventBuffer(Descriptor event, std::shared_ptr<perf_event_mmap_page> page)
      : event_(std::move(event)), page_(std::move(page)) {}

  Descriptor event_;
  std::shared_ptr<perf_event_mmap_page> page_;
};

}  // namespace headroom::jobs
