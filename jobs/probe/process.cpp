// The lives of processes and threads: each thread holds a channel from its start to its end.

#include "jobs/probe/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdlib>

#include "jobs/probe/calls.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/scratch.hpp"
#include "jobs/probe/teams.hpp"
#include "jobs/probe/thread.hpp"
#include "jobs/probe/timers.hpp"

extern "C" void* __libc_stack_end;

namespace headroom::probe {
namespace {

constinit NextFunction next_pthread_create("pthread_create");
constinit pthread_key_t thread_end_key = 0;
constinit std::atomic<bool> has_threads = false;

/// A process may outlive `record`, and the path then names a file of whoever got its process id.
bool is_our_memory(const char* path) {
  std::array<char, 64> target{};
  return path && ::readlink(path, target.data(), target.size() - 1) > 0 &&
         std::string_view(target.data()).find(memory_name) == std::string_view("/memfd:").size();
}

Control* map_memory() {
  const char* path = ::secure_getenv(memory_variable);
  const int file = is_our_memory(path) ? ::open(path, O_RDWR | O_CLOEXEC) : -1;
  if (file < 0) return nullptr;
  const auto bytes = static_cast<std::size_t>(::lseek(file, 0, SEEK_END));
  void* memory = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
  ::close(file);
  if (memory == MAP_FAILED) return nullptr;
  ::madvise(memory, bytes, MADV_DONTDUMP);
  auto* found = static_cast<Control*>(memory);
  return found->channel_bytes == sizeof(Channel) ? found : nullptr;
}

/// In another namespace of process ids, `record` would take the process for one that has ended.
bool is_visible_to_record() {
  std::array<char, 16> pid{};
  return ::readlink("/proc/self", pid.data(), pid.size() - 1) > 0 &&
         std::strtol(pid.data(), nullptr, 10) == ::getpid() && ::getppid() != 0;
}

Channel* claim_channel() {
  if (this_image == 0) return nullptr;
  for (std::uint32_t used = 1; Channel & channel : control->channels(control->channel_count)) {
    if (std::uint32_t free = 0;
        channel.image == 0 && channel.image.compare_exchange_strong(free, this_image)) {
      channel.pid = this_pid;
      std::uint32_t known = control->used_channels;
      while (known < used && !control->used_channels.compare_exchange_weak(known, used)) {
      }
      // `record` frees the channels of processes that have ended.
      if (used == control->channel_count / 2) control->doorbell.ring();
      return &channel;
    }
    ++used;
  }
  ++control->unseen_threads;
  return nullptr;
}

void release(Channel& channel) {
  channel.pid = 0;
  channel.image = 0;
}

void begin_thread(Channel* channel, MessageKind kind, std::string_view body) {
  this_thread.channel = channel;
  this_thread.tid = static_cast<std::uint32_t>(::syscall(SYS_gettid));
  if (const Writer writer{}) writer.send(kind, body);
  if (channel) start_sampling_thread();
}

void begin_image(MessageKind kind) {
  const KeptErrno kept;
  this_image = is_visible_to_record() ? ++control->images : 0;
  this_pid = static_cast<std::uint32_t>(::getpid());
  ProcessStart start{.parent_pid = static_cast<std::uint32_t>(::getppid())};
  ::prctl(PR_GET_NAME, start.name.data());
  begin_thread(claim_channel(), kind, bytes_of(start));
}

void begin_forked_image() {
  this_thread.channel = nullptr;
  this_thread.open_tasks = 0;
  has_threads = false;
  forget_shown_code();
  leave_all_teams();
  begin_image(MessageKind::fork);
}

/// By bare system calls, as libc's are points at which a thread can be cancelled.
void send_thread_end() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  clock_ns(CLOCK_THREAD_CPUTIME_ID);  // which brings the kernel's count up to date
  std::array<char, 80> text{};
  const long file = ::syscall(SYS_openat, AT_FDCWD, "/proc/thread-self/schedstat", O_RDONLY | O_CLOEXEC);
  if (file >= 0) {
    ::syscall(SYS_read, file, text.data(), text.size() - 1);
    ::syscall(SYS_close, file);
  }
  if (const Writer writer{}) writer.send(MessageKind::thread_end, bytes_of(usage.ru_nvcsw), text.data());
}

void end_thread(void* /*marker*/) {
  const KeptErrno kept;
  Channel* channel = this_thread.channel;
  if (!channel) return;
  stop_sampling_thread();
  send_thread_end();
  leave_all_teams();
  this_thread.channel = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  release(*channel);
}

void* run_thread(void* claimed) {
  auto* channel = static_cast<Channel*>(claimed);
  const Scratch& start = scratch_of(*channel);
  {
    const KeptErrno kept;
    this_thread.stack_end = ::pthread_self();  // glibc keeps a thread's descriptor at the top of its stack
    this_thread.stack_bytes = start.stack_bytes;
    ::pthread_setspecific(thread_end_key, channel);
    begin_thread(channel, MessageKind::thread_start, {});
  }
  return start.routine(start.argument);
}

std::size_t stack_size_of(const pthread_attr_t* attributes) {
  pthread_attr_t defaults;
  ::pthread_attr_init(&defaults);
  std::size_t bytes = 0;
  ::pthread_attr_getstacksize(attributes ? attributes : &defaults, &bytes);
  ::pthread_attr_destroy(&defaults);
  return bytes;
}

void describe_main_stack() {
  constexpr rlim_t largest_bytes = rlim_t{64} << 30;
  rlimit limit{};
  ::getrlimit(RLIMIT_STACK, &limit);
  this_thread.stack_end = reinterpret_cast<std::uint64_t>(__libc_stack_end);
  this_thread.stack_bytes = std::min(limit.rlim_cur, largest_bytes);
}

[[gnu::constructor]] void construct() { start_process(); }

[[gnu::destructor]] void end_process() {
  const KeptErrno kept;
  if (!this_thread.channel) return;
  const std::uint32_t looks = (has_shown_code() ? look_at_code : 0U) | (has_threads ? look_at_threads : 0U);
  if (looks != 0) request_look(looks, true);
  send_thread_end();
  if (const Writer writer{}) writer.send(MessageKind::exit);
}

}  // namespace

void start_process() {
  static constinit std::atomic<bool> has_started = false;
  if (has_started.load(std::memory_order_relaxed) || has_started.exchange(true)) return;
  const KeptErrno kept;
  // Looking up takes the loader's lock, which a signal handler or a forked child may never get.
  next_pthread_create.address();
  look_up_watched_calls();
  look_up_signal_functions();
  // Doing this later would clear an error that the program has yet to fetch with dlerror.
  look_up_linked_runtime();
  if (::pthread_key_create(&thread_end_key, end_thread) != 0) return;
  control = map_memory();
  if (!control) return;
  if (::getpid() == ::syscall(SYS_gettid)) describe_main_stack();
  ::pthread_atfork(nullptr, nullptr, begin_forked_image);
  install_sampling_handler();
  begin_image(MessageKind::exec);
}

HEADROOM_EXPORT int pthread_create(pthread_t* thread, const pthread_attr_t* attributes,
                                   void* (*routine)(void*), void* argument) noexcept {
  start_process();
  Channel* channel = control ? claim_channel() : nullptr;
  if (!channel) return next_pthread_create.call(thread, attributes, routine, argument);
  has_threads = true;
  Scratch& start = scratch_of(*channel);
  start.routine = routine;
  start.argument = argument;
  start.stack_bytes = stack_size_of(attributes);
  const int error = next_pthread_create.call(thread, attributes, &run_thread, static_cast<void*>(channel));
  if (error != 0) release(*channel);
  if (error == 0) note_call(watched("pthread_create"), HEADROOM_RETURN_ADDRESS, 0);
  return error;
}

}  // namespace headroom::probe
