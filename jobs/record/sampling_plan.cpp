#include "jobs/record/sampling_plan.hpp"

#include <fmt/core.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "analysis/base/text.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

constexpr std::int64_t kibibyte = 1024;
constexpr std::int64_t largest_buffer_bytes = 512 * kibibyte;
/// Ranks x CPUs buffers are pinned, and the program needs that memory more than we do.
constexpr std::int64_t most_bytes_per_node = 2 * kibibyte * kibibyte * kibibyte;

/// They tell trip counts and the addresses that loops work on.
constexpr std::string_view general_registers =
#if defined(__x86_64__)
    "ax,bx,cx,dx,si,di,bp,sp,r8,r9,r10,r11,r12,r13,r14,r15";
#elif defined(__aarch64__)
    "x0,x1,x2,x3,x4,x5,x6,x7,x8,x9,x10,x11,x12,x13,x14,x15,x16,x17,x18,x19,x20,x21,x22,x23,x24,x25,x26,x27,"
    "x28,x29,lr,sp";
#else
    "";
#endif

bool fits(std::int64_t pages, const LockedMemory& memory, int ranks) {
  const std::int64_t per_rank = (pages + 1) * memory.page_bytes * memory.cpus;  // one page is the header
  const std::int64_t shared = memory.shared_bytes_per_cpu * memory.cpus;
  // The ranks that start first spend the shared part, so the last one is the worst off.
  const std::int64_t left_for_last = std::max<std::int64_t>(0, shared - (ranks - 1) * per_rank);
  return per_rank <= left_for_last + memory.process_bytes && ranks * per_rank <= most_bytes_per_node;
}

}  // namespace

LockedMemory locked_memory() {
  constexpr std::int64_t kernel_default_kib = 516;
  rlimit limit{};
  ::getrlimit(RLIMIT_MEMLOCK, &limit);
  const auto shared_kib = leading_number(text_of("/proc/sys/kernel/perf_event_mlock_kb"));
  return {.page_bytes = ::sysconf(_SC_PAGESIZE),
          .cpus = ::sysconf(_SC_NPROCESSORS_ONLN),
          .shared_bytes_per_cpu = shared_kib.value_or(kernel_default_kib) * kibibyte,
          .process_bytes = static_cast<std::int64_t>(std::min<rlim_t>(limit.rlim_cur, most_bytes_per_node))};
}

std::int64_t ring_buffer_pages(const LockedMemory& memory, int ranks_on_node) {
  std::int64_t pages = std::max<std::int64_t>(1, largest_buffer_bytes / memory.page_bytes);
  while (pages > 1 && !fits(pages, memory, ranks_on_node)) pages /= 2;
  return pages;
}

// perf is woken when a buffer is half full; one more stack must fit while it waits for a CPU.
std::int64_t stack_bytes(std::int64_t ring_buffer_bytes) {
  const std::int64_t bytes = std::min(full_stack_bytes, ring_buffer_bytes / 4);
  return bytes >= 2 * kibibyte ? bytes : 0;
}

std::int64_t stack_frequency_hz(std::int64_t frequency_hz) {
  return std::clamp<std::int64_t>(frequency_hz / 10, 1, 49);
}

Texts event_options(std::int64_t frequency_hz, std::int64_t ring_buffer_bytes) {
  // Without --user-callchains, the kernel refuses stacks to ordinary users.
  Texts options{"-e",           "cpu-clock:u", "-F",       std::to_string(frequency_hz), "--user-callchains",
                "--sample-cpu", "-k",          "monotonic"};
  const std::int64_t bytes = stack_bytes(ring_buffer_bytes);
  if (bytes == 0) return options;
  // The stacks come second. As the first event, they would make perf record every mapping of data too, which
  // are thousands a second in a program that allocates large arrays.
  append(options, {"-e", fmt::format("cpu-clock/freq={},call-graph=dwarf,stack-size={},name=stacks/u",
                                     stack_frequency_hz(frequency_hz), bytes)});
  // Registers make a sample four times as large, which a buffer too small for stacks could not hold either.
  if (!general_registers.empty()) options.push_back(fmt::format("--user-regs={}", general_registers));
  return options;
}

}  // namespace headroom::jobs
