#include "jobs/record/perf_events.hpp"

#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <ctime>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

std::string remedy_for_refusal() {
  const auto paranoid = leading_number(text_of("/proc/sys/kernel/perf_event_paranoid"));
  if (!paranoid) return "This kernel has no perf events; it needs CONFIG_PERF_EVENTS";
  if (*paranoid > 2) {
    return fmt::format(
        "kernel.perf_event_paranoid is {}, and must be 2 or less. As root, run 'sysctl -w "
        "kernel.perf_event_paranoid=2'; in a container, do that on its host",
        *paranoid);
  }
  return fmt::format(
      "kernel.perf_event_paranoid is {}, which allows it, so a seccomp filter or a security module forbids "
      "the call. Start a Docker or Podman container with '--cap-add PERFMON'; elsewhere, ask the "
      "administrator to allow perf_event_open",
      *paranoid);
}

}  // namespace

perf_event_attr user_event(std::uint32_t type, std::uint64_t config) {
  perf_event_attr event{};
  event.size = PERF_ATTR_SIZE_VER3;
  event.type = type;
  event.config = config;
  event.exclude_kernel = event.exclude_hv = event.use_clockid = 1;
  event.clockid = CLOCK_MONOTONIC;
  return event;
}

std::optional<Descriptor> open_event(const perf_event_attr& event, pid_t thread, int cpu, int leader) {
  const auto number =
      static_cast<int>(::syscall(SYS_perf_event_open, &event, thread, cpu, leader, PERF_FLAG_FD_CLOEXEC));
  if (number < 0) return std::nullopt;
  // The recorder must still be able to read /proc and binaries.
  constexpr std::int64_t spare_descriptors = 4;
  if (number + spare_descriptors < open_file_limit()) return Descriptor(number);
  ::close(number);
  errno = EMFILE;
  return std::nullopt;
}

int refusal_to_sample(pid_t process) {
  perf_event_attr event = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
  event.disabled = 1;
  return open_event(event, process, process == all_processes ? ::sched_getcpu() : -1) ? 0 : errno;
}

void check_frequency(std::int64_t frequency_hz) {
  const auto highest_hz = leading_number(text_of("/proc/sys/kernel/perf_event_max_sample_rate"));
  if (highest_hz && frequency_hz > *highest_hz) {
    throw InputError(
        "{} samples at up to {} Hz (kernel.perf_event_max_sample_rate), not {}. Lower the frequency",
        host_name(), *highest_hz, frequency_hz);
  }
}

void check_perf_events_are_allowed() {
  const int cause = refusal_to_sample();
  if (cause == 0) return;
  throw InputError("perf events may not be used on {} (perf_event_open: {}). {}", host_name(),
                   std::strerror(cause), cause == EMFILE ? "Raise 'ulimit -n'" : remedy_for_refusal());
}

std::optional<EventBuffer> EventBuffer::open(const perf_event_attr& event, pid_t thread, int cpu,
                                             std::size_t bytes) {
  std::optional<Descriptor> opened = open_event(event, thread, cpu);
  if (!opened) return std::nullopt;
  const std::size_t mapped_bytes = bytes + static_cast<std::size_t>(::getpagesize());
  void* memory = ::mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, opened->number(), 0);
  if (memory == MAP_FAILED) {
    const int cause = errno == EPERM ? ENOMEM : errno == ENODEV ? ESRCH : errno;  // ENODEV: it has just ended
    opened.reset();
    errno = cause;
    return std::nullopt;
  }
  return EventBuffer(std::move(*opened), {static_cast<perf_event_mmap_page*>(memory),
                                          [mapped_bytes](void* page) { ::munmap(page, mapped_bytes); }});
}

std::size_t EventBuffer::free_bytes() const {
  return bytes() - (__atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE) - page_->data_tail);
}

std::vector<KernelRecord> EventBuffer::take_records() {
  const std::string_view ring(reinterpret_cast<const char*>(page_.get()) + page_->data_offset, bytes());
  const std::uint64_t head = __atomic_load_n(&page_->data_head, __ATOMIC_ACQUIRE);
  std::vector<KernelRecord> records;
  // A header is aligned, so only a body can run over the end of the ring.
  for (std::uint64_t tail = page_->data_tail; tail < head; tail += records.back().header.size) {
    KernelRecord& record = records.emplace_back();
    std::memcpy(&record.header, &ring[tail % ring.size()], sizeof record.header);
    const std::size_t size = record.header.size - sizeof record.header;
    record.body = ring.substr((tail + sizeof record.header) % ring.size(), size);
    record.body += ring.substr(0, size - record.body.size());
  }
  __atomic_store_n(&page_->data_tail, head, __ATOMIC_RELEASE);
  return records;
}

void EventBuffer::set_period(std::uint64_t period_ns) const {
  ::ioctl(descriptor(), PERF_EVENT_IOC_PERIOD, &period_ns);
}

}  // namespace headroom::jobs
