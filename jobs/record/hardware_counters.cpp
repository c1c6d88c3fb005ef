#include "jobs/record/hardware_counters.hpp"

#include <unistd.h>

#include "jobs/record/perf_events.hpp"

namespace headroom::jobs {
namespace {

/// 0 unless it was counted for all but a hundredth of the time.
std::uint64_t whole_count_of(const Descriptor& event) {
  struct {
    std::uint64_t count, enabled_ns, running_ns;
  } reading{};
  const bool is_read = ::read(event.number(), &reading, sizeof reading) > 0;
  return is_read && reading.running_ns >= reading.enabled_ns - reading.enabled_ns / 100 ? reading.count : 0;
}

}  // namespace

HardwareCounters::HardwareCounters(pid_t held_program) {
  for (const perf_hw_id counter : {PERF_COUNT_HW_CPU_CYCLES, PERF_COUNT_HW_INSTRUCTIONS}) {
    perf_event_attr event = user_event(PERF_TYPE_HARDWARE, counter);
    event.disabled = event.enable_on_exec = event.inherit = 1;
    event.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
    std::optional<Descriptor> opened =
        open_event(event, held_program, -1, events_.empty() ? -1 : events_.front().number());
    if (!opened) {
      events_.clear();
      return;
    }
    events_.push_back(std::move(*opened));
  }
}

std::optional<HardwareCounts> HardwareCounters::read() const {
  if (events_.empty()) return std::nullopt;
  const HardwareCounts counts{whole_count_of(events_[0]), whole_count_of(events_[1])};
  return counts.cycles > 0 && counts.instructions > 0 ? std::optional(counts) : std::nullopt;
}

}  // namespace headroom::jobs
