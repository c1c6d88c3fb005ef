#include "jobs/record/probe_memory.hpp"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstring>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/probe/probe_file.hpp"
#include "jobs/record/tick_length.hpp"
#include "jobs/system/installation.hpp"

namespace headroom::jobs {
namespace {

rlim_t limit_on(int resource) {
  rlimit limit{};
  ::getrlimit(resource, &limit);
  return limit.rlim_cur;
}

std::uint32_t allowed_cpus() {
  cpu_set_t cpus{};
  ::sched_getaffinity(0, sizeof cpus, &cpus);
  return static_cast<std::uint32_t>(CPU_COUNT(&cpus));
}

/// A channel takes memory only when it is used, but all take addresses, and count as a file's size.
std::size_t channel_count() {
  constexpr std::int64_t most_threads = 4096;
  const std::int64_t threads = std::max<std::int64_t>(
      allowed_cpus(), leading_number(environment_value("OMP_NUM_THREADS")).value_or(0));
  const auto wanted = static_cast<std::size_t>(192 + 2 * std::min(threads, most_threads));
  const rlim_t allowed_bytes = std::min(limit_on(RLIMIT_AS) / 64, limit_on(RLIMIT_FSIZE) / 2);
  const std::size_t count = std::min(wanted, allowed_bytes / sizeof(probe::Channel));
  if (count == 0) throw InputError("'ulimit -v' or 'ulimit -f' leaves no room for its memory");
  return count;
}

std::size_t memory_bytes(std::size_t channels) {
  return sizeof(probe::Control) + channels * sizeof(probe::Channel);
}

std::string path_for_children(const Descriptor& file) {
  return fmt::format("/proc/{}/fd/{}", ::getpid(), file.number());
}

std::string copy_from_queue(const probe::Channel& channel, std::uint64_t position, std::size_t count) {
  const std::string_view queue(channel.queue.data(), channel.queue.size());
  std::string bytes(queue.substr(position % queue.size(), count));
  return bytes.append(queue.substr(0, count - bytes.size()));
}

}  // namespace

ProbeMemory::ProbeMemory()
    : library_(installed_file(probe::library_name)),
      library_file_(::open(library_.c_str(), O_RDONLY | O_CLOEXEC)),
      file_(::memfd_create(std::string(probe::memory_name).c_str(), MFD_CLOEXEC)),
      channel_count_(channel_count()) {
  const std::size_t bytes = memory_bytes(channel_count_);
  void* memory = ::ftruncate(file_.number(), static_cast<off_t>(bytes)) != 0
                     ? MAP_FAILED
                     : ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file_.number(), 0);
  if (memory == MAP_FAILED) throw InputError("its memory cannot be mapped: {}", std::strerror(errno));
  control_ = new (memory) probe::Control{.channel_count = static_cast<std::uint32_t>(channel_count_),
                                         .cpus = allowed_cpus(),
                                         .tick_length = measure_tick_length()};
}

ProbeMemory::~ProbeMemory() {
  control_->is_unattended = true;
  control_->sample_period_ns = 0;  // which stops the timers of processes that outlive us
  ::munmap(control_, memory_bytes(channel_count_));
}

std::map<std::string, std::string> ProbeMemory::environment() const {
  // The loader splits LD_PRELOAD at spaces and colons, and expands dollar signs.
  const std::string library = library_.string().find_first_of(" :$") == std::string::npos
                                  ? library_.string()
                                  : path_for_children(library_file_);
  const std::string preloaded = environment_value("LD_PRELOAD");
  const std::string sanitizer = environment_value("ASAN_OPTIONS");
  std::map<std::string, std::string> variables{
      {probe::memory_variable, path_for_children(file_)},
      {"LD_PRELOAD", preloaded.empty() ? library : preloaded + ":" + library},
      // AddressSanitizer ends a program in which it is not the first library.
      {"ASAN_OPTIONS", "verify_asan_link_order=0" + (sanitizer.empty() ? "" : ":" + sanitizer)}};
  if (environment_value("INTEL_LIBITTNOTIFY64").empty()) {
    variables["INTEL_LIBITTNOTIFY64"] = library;
    variables["INTEL_ITTNOTIFY_GROUPS"] = "control,structure";
    // libomp would report each of its regions as a frame.
    variables["KMP_FORKJOIN_FRAMES"] = variables["KMP_FORKJOIN_FRAMES_MODE"] = "0";
  }
  return variables;
}

std::span<probe::Channel> ProbeMemory::used_channels() const {
  return control_->channels(std::min<std::size_t>(control_->used_channels, channel_count_));
}

std::uint64_t ProbeMemory::resident_bytes() const {
  struct stat status{};
  ::fstat(file_.number(), &status);
  return 512 * static_cast<std::uint64_t>(status.st_blocks);
}

std::vector<ProbeMessage> ProbeMemory::take_messages() const {
  std::vector<ProbeMessage> messages;
  for (probe::Channel& channel : used_channels()) {
    const std::uint64_t end = channel.written.load(std::memory_order_acquire);
    std::uint64_t position = channel.read.load(std::memory_order_relaxed);
    if (position == end) continue;
    while (end - position >= sizeof(probe::MessageHeader) && end - position <= channel.queue.size()) {
      ProbeMessage& message = messages.emplace_back();
      message.body = copy_from_queue(channel, position, sizeof message.header);
      message.header = message.front<probe::MessageHeader>();
      message.body = copy_from_queue(channel, position + sizeof message.header, message.header.body_bytes);
      position += sizeof message.header + message.header.body_bytes;
    }
    channel.read.store(end, std::memory_order_release);
  }
  std::ranges::stable_sort(messages, {}, [](const ProbeMessage& message) { return message.header.time_ns; });
  return messages;
}

}  // namespace headroom::jobs
