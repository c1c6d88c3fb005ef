#include "jobs/record/resident_memory.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <cstdlib>
#include <string>
#include <vector>

#include "jobs/probe/shared_memory.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

/// 0 if the text lacks the label.
std::uint64_t number_after(const std::string& text, std::string_view label) {
  const std::size_t at = text.find(label);
  return at == std::string::npos ? 0 : std::strtoull(&text[at + label.size()], nullptr, 10);
}

/// From a line such as "VmRSS:  1024 kB".
std::uint64_t bytes_after(const std::string& text, std::string_view label) {
  return 1024 * number_after(text, label);
}

std::uint64_t less_or_zero(std::uint64_t whole, std::uint64_t part) { return whole - std::min(whole, part); }

struct ProcessMemory {
  pid_t pid = 0;
  pid_t parent = 0;
  std::uint64_t resident = 0, peak = 0, shared = 0, of_files = 0, addresses = 0;

  /// As a child has its parent's between vfork and exec. A forked child maps far fewer pages of files.
  bool has_address_space_of(const ProcessMemory& other) const {
    return pid == other.pid || ((parent == other.pid || other.parent == pid) &&
                                addresses == other.addresses && of_files == other.of_files);
  }
};

ProcessMemory memory_of(pid_t pid) {
  const std::string status = text_of("/proc/" + std::to_string(pid) + "/status");
  return {pid,
          static_cast<pid_t>(number_after(status, "\nPPid:")),
          bytes_after(status, "\nVmRSS:"),
          bytes_after(status, "\nVmHWM:"),
          bytes_after(status, "\nRssShmem:"),
          bytes_after(status, "\nRssFile:"),
          bytes_after(status, "\nVmSize:")};
}

/// The pages that no other process maps. The kernel walks all its page tables for this.
std::uint64_t private_bytes_of(pid_t pid) {
  const std::string sums = text_of("/proc/" + std::to_string(pid) + "/smaps_rollup");
  return bytes_after(sums, "\nPrivate_Clean:") + bytes_after(sums, "\nPrivate_Dirty:");
}

std::uint64_t peak_of_ended_children() {
  rusage usage{};
  ::getrusage(RUSAGE_CHILDREN, &usage);
  return 1024 * static_cast<std::uint64_t>(usage.ru_maxrss);
}

}  // namespace

MemoryGauge::MemoryGauge(pid_t program, std::uint64_t start_ns)
    : start_ns_(start_ns),
      foreign_peak_bytes_(std::max(peak_of_ended_children(), 2 * memory_of(program).peak)) {}

// A forked process shares most pages with its parent, so only the largest process counts with all of its own.
void MemoryGauge::scan(std::span<const pid_t> processes, std::uint64_t probe_bytes) {
  const std::uint64_t time_ns = probe::now_ns();
  if (processes.empty() || time_ns < next_scan_ns_) return;
  const std::uint64_t cpu_before_ns = probe::clock_ns(CLOCK_THREAD_CPUTIME_ID);
  std::vector<ProcessMemory> all;
  for (const pid_t pid : processes) all.push_back(memory_of(pid));
  const ProcessMemory largest = std::ranges::max(all, {}, &ProcessMemory::resident);
  if (largest.resident == 0) return;
  mapped_probe_bytes_ = std::min(largest.shared, probe_bytes);
  std::uint64_t bytes = less_or_zero(largest.resident, mapped_probe_bytes_);
  std::uint64_t new_peak_bytes = 0;
  for (const ProcessMemory& process : all) {
    if (!process.has_address_space_of(largest)) bytes += private_bytes_of(process.pid);
    if (process.peak <= process_peak_bytes_) continue;
    process_peak_bytes_ = process.peak;
    new_peak_bytes = less_or_zero(process.peak, std::min(process.shared, probe_bytes));
  }
  note(time_ns, bytes, new_peak_bytes);
  constexpr std::uint64_t rest_for_each_ns = 100;
  next_scan_ns_ = time_ns + rest_for_each_ns * (probe::clock_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_before_ns);
}

void MemoryGauge::note(std::uint64_t time_ns, std::uint64_t bytes, std::uint64_t peak_bytes) {
  std::vector<std::uint64_t>& steps = memory_.bytes_by_step;
  const std::uint64_t since_start_ns = less_or_zero(time_ns, start_ns_);
  for (; since_start_ns / memory_.step_ns >= ResidentMemory::most_steps; memory_.step_ns *= 2) {
    for (std::size_t step = 0; step < steps.size(); ++step)
      steps[step / 2] = step % 2 == 0 ? steps[step] : std::max(steps[step / 2], steps[step]);
    steps.resize((steps.size() + 1) / 2);
  }
  const std::size_t count = since_start_ns / memory_.step_ns + 1;
  if (steps.size() < count) {
    steps.resize(count - 1, latest_bytes_);
    steps.push_back(0);
  }
  steps.back() = std::max({steps.back(), bytes, peak_bytes});
  memory_.peak_bytes = std::max(memory_.peak_bytes, steps.back());
  latest_bytes_ = bytes;
}

ResidentMemory MemoryGauge::finish(std::uint64_t end_ns, std::uint64_t probe_bytes) {
  const std::uint64_t peak_bytes = peak_of_ended_children();
  const bool is_new = peak_bytes > std::max(foreign_peak_bytes_, process_peak_bytes_);
  note(end_ns, latest_bytes_,
       is_new ? less_or_zero(peak_bytes, std::max(probe_bytes, mapped_probe_bytes_)) : 0);
  return memory_.peak_bytes > 0 ? memory_ : ResidentMemory();
}

}  // namespace headroom::jobs
