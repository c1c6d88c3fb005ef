#include "jobs/record/event_sampler.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <span>
#include <utility>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "io/perf/byte_cursor.hpp"
#include "io/probe/probe_file.hpp"
#include "io/recording/elf_headers.hpp"
#include "io/text/number_ranges.hpp"
#include "jobs/record/sampling_pace.hpp"
#include "jobs/system/node.hpp"
#include "jobs/system/text.hpp"

namespace headroom::jobs {
namespace {

namespace fs = std::filesystem;

constexpr int lacks_stacks = 0;  ///< among the errnos of warnings

std::size_t with_header(std::size_t buffer_bytes) {
  return buffer_bytes + static_cast<std::size_t>(::getpagesize());
}

std::vector<std::uint32_t> ids_among(const Texts& words) {
  std::vector<std::uint32_t> ids;
  for (const std::string& word : words) {
    if (const auto id = leading_number(word)) ids.push_back(static_cast<std::uint32_t>(*id));
  }
  return ids;
}

std::vector<std::uint32_t> threads_of(std::uint32_t pid) {
  Texts names;
  std::error_code gone;
  for (fs::directory_iterator task(fmt::format("/proc/{}/task", pid), gone);
       !gone && task != fs::directory_iterator(); task.increment(gone))
    names.push_back(task->path().filename());
  return ids_among(names);
}

std::vector<std::uint32_t> children_of(std::uint32_t pid, std::uint32_t tid) {
  return ids_among(words_of(text_of(fmt::format("/proc/{}/task/{}/children", pid, tid))));
}

/// "?" for a process that is closed to us, and empty for one that has ended.
std::string program_of_process(const std::string& id) {
  std::error_code error;
  std::string program = fs::read_symlink("/proc/" + id + "/exe", error);
  return error == std::errc::permission_denied ? "?" : program;
}

/// None while the loader may still bring the probe, which it does before it brings libc.
std::optional<bool> is_probed(std::uint32_t pid) {
  const std::string maps = text_of(fmt::format("/proc/{}/maps", pid));
  if (contains(maps, probe::library_name)) return true;
  if (contains(maps, "/libc.so") || contains(maps, "/libc-")) return false;
  const auto elf = recording::ElfHeaders::at(fmt::format("/proc/{}/exe", pid));
  return elf && elf->is_static() ? std::optional(false) : std::nullopt;
}

std::string remedy_for(int cause) {
  if (cause == ENOMEM)
    return "there is too little locked memory. Raise 'ulimit -l' or kernel.perf_event_mlock_kb";
  if (cause == EMFILE) return "each thread takes two open files. Raise 'ulimit -n'";
  try {
    check_perf_events_are_allowed();
  } catch (const InputError& error) {
    return error.what();
  }
  return fmt::format(
      "perf_event_open: {}{}", std::strerror(cause),
      cause == EACCES ? ". Only root may sample a setuid program, or one that it may not read" : "");
}

}  // namespace

EventSampler::EventSampler(const Settings& settings, probe::SampleWriter& writer)
    : settings_(settings),
      writer_(writer),
      poller_(::epoll_create1(EPOLL_CLOEXEC)),
      stop_event_(::eventfd(0, EFD_CLOEXEC)) {
  epoll_event stopping{.events = EPOLLIN};
  ::epoll_ctl(poller_.number(), EPOLL_CTL_ADD, stop_event_.number(), &stopping);
  const auto pid = static_cast<std::uint32_t>(settings.process);
  switch (settings.scope) {
    case Scope::held_program:
      follow(pid, pid, /*waits_for_exec=*/true);
      break;
    case Scope::running_process:
      follow_process({pid, pid, start_ns_}, 0);
      break;
    case Scope::whole_node:
      for (const int cpu : cpus_of_list(text_of("/sys/devices/system/cpu/online")))
        follow(0, static_cast<std::uint32_t>(cpu));
      break;
    case Scope::unprobed:
      return;
  }
  if (sources_.empty())
    throw InputError("{}", warnings_.empty() ? "the process has ended" : warnings_.begin()->second);
}

EventSampler::~EventSampler() { stop(); }

perf_event_attr EventSampler::clock_event(bool waits_for_exec) const {
  perf_event_attr event = user_event(PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK);
  event.sample_period = sample_period_ns(static_cast<std::uint64_t>(1'000'000'000 / settings_.frequency_hz),
                                         probe::now_ns() - start_ns_, writer_.bytes_per_sample());
  event.sample_type = plain_sample_fields;
  event.sample_id_all = event.watermark = 1;
  event.disabled = event.enable_on_exec = waits_for_exec;
  return event;
}

void EventSampler::wake_at(const EventBuffer& buffer, std::uint32_t key) {
  epoll_event wanted{.events = EPOLLIN, .data = {.u32 = key}};
  ::epoll_ctl(poller_.number(), EPOLL_CTL_ADD, buffer.descriptor(), &wanted);
  locked_bytes_ += with_header(buffer.bytes());
}

bool EventSampler::follow(std::uint32_t pid, std::uint32_t key, bool waits_for_exec) {
  const BufferPlan& plan = settings_.buffers;
  const bool is_cpu = settings_.scope == Scope::whole_node;
  constexpr std::size_t cpu_bytes = 256 << 10;
  perf_event_attr event = clock_event(waits_for_exec);
  event.mmap = event.mmap2 = event.comm = event.comm_exec = event.task = 1;
  event.wakeup_watermark = is_cpu ? 4 << 10 : 1;
  const std::uint64_t period_ns = event.sample_period;

  const auto open_news = [&](std::size_t bytes) {
    const auto id = static_cast<int>(key);
    return EventBuffer::open(event, is_cpu ? all_processes : id, is_cpu ? id : -1, bytes);
  };
  const bool has_room =
      locked_bytes_ + with_header(plan.news_bytes) + with_header(plan.sample_bytes) <= plan.rank_bytes;
  const bool samples_at_once = !is_cpu && (has_room || key == pid);
  std::size_t bytes = is_cpu ? cpu_bytes : samples_at_once ? plan.news_bytes : with_header(0);
  for (; bytes >= with_header(0); bytes /= 2) {
    std::optional<EventBuffer> news = open_news(bytes);
    if (!news && errno == ENOMEM) continue;
    if (!news) break;
    wake_at(*news, key);
    Source& source = sources_.emplace(key, Source{pid, std::move(*news), {}, period_ns}).first->second;
    if (samples_at_once) open_samples(key, source, waits_for_exec);
    return has_followed_any_ = true;
  }
  note_refusal(is_cpu ? 0 : pid, errno);
  return false;
}

bool EventSampler::open_samples(std::uint32_t key, Source& source, bool waits_for_exec) {
  perf_event_attr event = clock_event(waits_for_exec);
  event.sample_period = source.period_ns;
  event.sample_type |= stack_sample_fields;
  event.sample_regs_user = probe::register_mask;
  constexpr std::size_t least_bytes = 8 << 10;
  for (std::size_t bytes = settings_.buffers.sample_bytes; bytes >= std::max(least_bytes, with_header(0));
       bytes /= 2) {
    event.sample_stack_user = static_cast<std::uint32_t>(copied_stack_bytes(bytes, settings_.frequency_hz));
    event.wakeup_watermark = static_cast<std::uint32_t>(bytes / 8);
    std::optional<EventBuffer> samples = EventBuffer::open(event, static_cast<pid_t>(key), -1, bytes);
    if (!samples && errno == ENOMEM) continue;
    if (!samples) break;
    wake_at(source.samples.emplace(std::move(*samples)), key);
    constexpr std::uint64_t never_ns = std::uint64_t{1} << 60;
    source.news.set_period(never_ns);
    return true;
  }
  if (const int cause = errno; cause != ESRCH)
    warnings_.try_emplace(lacks_stacks, "some threads have no call stacks: " + remedy_for(cause));
  return false;
}

void EventSampler::note_refusal(std::uint32_t pid, int cause) {
  if (cause == ESRCH || warnings_.contains(cause)) return;
  const std::string name = text_of(fmt::format("/proc/{}/comm", pid));
  warnings_[cause] =
      settings_.scope == Scope::unprobed
          ? fmt::format("{} takes no probe, and cannot be sampled: {}", name, remedy_for(cause))
          : fmt::format("a thread cannot be sampled on {}: {}", host_name(), remedy_for(cause));
}

// The events come first, so that the kernel tells of whatever /proc does not show yet.
void EventSampler::follow_process(const probe::Origin& origin, std::uint32_t parent_pid) {
  if (sources_.contains(origin.pid) || !follow(origin.pid, origin.pid)) return;
  if (parent_pid != 0) writer_.add_start(origin, parent_pid);
  log_.add_process({origin.pid, origin.pid, origin.time_ns + 1});
  follow_children(origin.pid, origin.pid);
  follow_new_threads(origin.pid);
}

// A thread may start others before it is followed.
void EventSampler::follow_new_threads(std::uint32_t pid) {
  constexpr int most_passes = 4;
  bool has_found_any = true;
  for (int pass = 0; pass < most_passes && std::exchange(has_found_any, false); ++pass) {
    for (const std::uint32_t tid : threads_of(pid)) {
      const std::uint64_t time_ns = probe::now_ns();
      if (sources_.contains(tid) || !follow(pid, tid)) continue;
      writer_.add_start({pid, tid, forked_ns_.contains(tid) ? forked_ns_.at(tid) : time_ns}, pid);
      follow_children(pid, tid);
      has_found_any = true;
    }
  }
}

void EventSampler::follow_children(std::uint32_t pid, std::uint32_t tid) {
  for (const std::uint32_t child : children_of(pid, tid)) {
    if (settings_.scope == Scope::unprobed) {
      look_for_unprobed(child, pid);
    } else if (std::cmp_not_equal(child, ::getpid())) {
      follow_process({child, child, probe::now_ns()}, pid);
    }
  }
}

void EventSampler::look_for_unprobed(std::uint32_t pid, std::uint32_t parent_pid) {
  static const std::string recorder = program_of_process("self");  // which the program is until its exec
  const std::string program = program_of_process(std::to_string(pid));
  if (program.empty()) return;
  if (!sources_.contains(pid) && program != recorder && examined_[pid] != program) {
    const std::optional<bool> has_probe = program == "?" ? false : is_probed(pid);
    if (has_probe && program_of_process(std::to_string(pid)) == program) {
      examined_[pid] = program;
      if (!*has_probe) follow_process({pid, pid, probe::now_ns()}, parent_pid);
    }
  }
  // Reading the children of every thread would cost a large team more than sampling it does.
  constexpr std::size_t most_threads = 8;
  std::vector<std::uint32_t> threads = threads_of(pid);
  if (threads.size() > most_threads) threads.resize(most_threads);
  for (const std::uint32_t tid : threads) follow_children(pid, tid);
}

void EventSampler::start() {
  thread_ = std::thread([this] {
    try {
      serve();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
      sources_.clear();
    }
  });
}

void EventSampler::serve() {
  constexpr std::uint64_t millisecond_ns = 1'000'000;
  std::array<epoll_event, 64> ready{};
  for (std::uint64_t next_scan_ns = start_ns_ + settings_.first_scan_ns;;) {
    const std::uint64_t patience_ns = next_scan_ns - std::min(next_scan_ns, probe::now_ns());
    const int count = ::epoll_wait(poller_.number(), ready.data(), static_cast<int>(ready.size()),
                                   static_cast<int>(patience_ns / millisecond_ns + 1));
    const bool is_last = is_stopping_;
    empty_buffers();
    if (is_last) return;
    for (const epoll_event& event : std::span(ready).first(static_cast<std::size_t>(std::max(count, 0)))) {
      if ((event.events & EPOLLHUP) != 0) let_go(event.data.u32, /*has_ended=*/true);
    }
    const std::uint64_t time_ns = probe::now_ns();
    if (time_ns < next_scan_ns) continue;
    next_scan_ns = time_ns + std::min(std::max((time_ns - start_ns_) / 8, 2 * settings_.first_scan_ns),
                                      100 * millisecond_ns);
    if (settings_.scope == Scope::unprobed)
      look_for_unprobed(static_cast<std::uint32_t>(settings_.process), 0);
    slow_down();
  }
}

// The news come last, so that they hold every mapping in which one of the samples lies.
void EventSampler::empty_buffers() {
  struct Entry {
    std::uint64_t time_ns;
    std::uint32_t key;
    KernelRecord record;
  };
  std::vector<Entry> entries;
  const auto take = [&](std::uint32_t key, EventBuffer& buffer) {
    for (KernelRecord& record : buffer.take_records())
      entries.push_back({origin_of(record).time_ns, key, std::move(record)});
  };
  for (auto& [key, source] : sources_) {
    if (source.samples) take(key, *source.samples);
  }
  for (auto& [key, source] : sources_) {
    constexpr std::size_t long_record_bytes = 1 << 10;
    const bool may_have_lost = source.pid != 0 && source.news.free_bytes() < long_record_bytes;
    take(key, source.news);
    if (may_have_lost) entries.push_back({entries.back().time_ns + 1, key, {}});
  }
  std::ranges::stable_sort(entries, {}, &Entry::time_ns);
  std::set<std::uint32_t> with_new_threads;
  for (const auto& [time_ns, key, record] : entries) {
    const auto source = sources_.find(key);
    if (source == sources_.end()) continue;
    const std::uint32_t pid = source->second.pid;
    if (!record.body.empty()) {
      handle(key, record);
    } else {
      log_.add_mappings({pid, key, time_ns});
      follow_children(pid, key);
    }
    if (pid != 0 && (record.body.empty() || record.header.type == PERF_RECORD_FORK))
      with_new_threads.insert(pid);
  }
  for (const std::uint32_t pid : with_new_threads) {
    if (log_.knows(pid)) follow_new_threads(pid);
  }
  forked_ns_.clear();
}

void EventSampler::handle(std::uint32_t key, const KernelRecord& record) {
  Source& source = sources_.at(key);
  const probe::Origin origin = origin_of(record);
  const bool is_cpu = settings_.scope == Scope::whole_node;
  perf::ByteCursor cursor(record.body);
  switch (record.header.type) {
    case PERF_RECORD_SAMPLE:
      log_.add_sample(origin, record.body, source.period_ns);
      if (!is_cpu && !source.samples && !warnings_.contains(lacks_stacks)) open_samples(key, source);
      return;
    case PERF_RECORD_MMAP2:
      return log_.add_mapping(origin, record.body);
    case PERF_RECORD_COMM:
      if ((record.header.misc & PERF_RECORD_MISC_COMM_EXEC) == 0) return;
      if (settings_.scope != Scope::unprobed) return log_.add_exec(origin, record.body);
      // The new program may take the probe, so it is examined anew.
      examined_.erase(origin.pid);
      log_.forget(origin.pid);
      return let_go(key, /*has_ended=*/false);
    case PERF_RECORD_FORK: {
      const std::uint32_t pid = cursor.u32();
      cursor.u32();  // the parent
      const std::uint32_t tid = cursor.u32();
      if (pid != tid) {
        forked_ns_[tid] = origin.time_ns;
      } else if (is_cpu) {
        log_.forget(pid);
      } else if (settings_.scope == Scope::unprobed) {
        look_for_unprobed(pid, origin.pid);
      } else {
        follow_process({pid, pid, origin.time_ns}, origin.pid);
      }
      return;
    }
    case PERF_RECORD_EXIT:
      source.exit_ns = origin.time_ns;
      return;
    case PERF_RECORD_LOST:
      cursor.u64();  // the event's id
      lost_samples_ += cursor.u64();
      return;
    default:
      return;
  }
}

void EventSampler::let_go(std::uint32_t key, bool has_ended) {
  const auto found = sources_.find(key);
  if (found == sources_.end()) return;
  const Source& source = found->second;
  const std::uint32_t pid = source.pid;
  if (has_ended && pid != 0)
    writer_.add_exit({pid, key, source.exit_ns != 0 ? source.exit_ns : probe::now_ns()});
  locked_bytes_ -=
      with_header(source.news.bytes()) + (source.samples ? with_header(source.samples->bytes()) : 0);
  sources_.erase(found);
  if (std::ranges::none_of(sources_, [&](const auto& entry) { return entry.second.pid == pid; }))
    log_.forget(pid);
}

// The buffers have just been emptied, so the samples that follow are those of the new period.
void EventSampler::slow_down() {
  const std::uint64_t period_ns = clock_event(false).sample_period;
  for (auto& [key, source] : sources_) {
    if (period_ns < source.period_ns + source.period_ns / 8) continue;
    (source.samples ? *source.samples : source.news).set_period(source.period_ns = period_ns);
  }
}

void EventSampler::stop() {
  is_stopping_ = true;
  ::eventfd_write(stop_event_.number(), 1);
  if (thread_.joinable()) thread_.join();
}

EventSampler::Outcome EventSampler::finish() {
  stop();
  if (failure_) std::rethrow_exception(failure_);
  while (!sources_.empty()) let_go(sources_.begin()->first, /*has_ended=*/true);
  writer_.add_lost(lost_samples_);
  Outcome outcome{log_.sampled_files(), has_followed_any_};
  for (const auto& [cause, warning] : warnings_) outcome.warnings.push_back(warning);
  return outcome;
}

}  // namespace headroom::jobs
