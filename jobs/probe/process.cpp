// The lives of processes and threads: each thread holds a channel from its start to its end.

#include "jobs/probe/process.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <cstdlib>
#include <utility>

#include "jobs/probe/calls.hpp"
#include "jobs/probe/code_map.hpp"
#include "jobs/probe/files.hpp"
#include "jobs/probe/interpose.hpp"
#include "jobs/probe/io_calls.hpp"
#include "jobs/probe/mpi_lookups.hpp"
#include "jobs/probe/mpi_thread.hpp"
#include "jobs/probe/runtimes.hpp"
#include "jobs/probe/scratch.hpp"
#include "jobs/probe/signal_stack.hpp"
#include "jobs/probe/signals.hpp"
#include "jobs/probe/teams.hpp"
#include "jobs/probe/thread.hpp"
#include "jobs/probe/timers.hpp"
#include "jobs/probe/unwinder.hpp"
#include "jobs/probe/waits.hpp"

namespace headroom::probe {
namespace {

constinit NextFunction next_pthread_create("pthread_create");
constinit NextFunction next_exit("_exit");
constinit thread_local std::uint64_t fork_ns = 0;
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
      if (used == control->channel_count / 2) control->wakeup.wake();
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
  if (kind == MessageKind::exec) read_code_map();
  begin_waits();
  if (channel) start_sampling_thread();
}

void begin_image(MessageKind kind) {
  const KeptErrno kept;
  // By now, the parent of a fork may have ended or run another program.
  ProcessStart start{kind == MessageKind::fork ? this_pid : static_cast<std::uint32_t>(::getppid()),
                     this_image, fork_ns};
  this_image = is_visible_to_record() ? ++control->images : 0;
  this_pid = static_cast<std::uint32_t>(::getpid());
  ::prctl(PR_GET_NAME, start.name.data());
  begin_thread(claim_channel(), kind, bytes_of(start));
}

void begin_forked_image() {
  this_thread.channel = nullptr;
  this_thread.open_tasks = 0;
  has_threads = false;
  inherit_code_map();
  forget_timers();
  forget_descriptors(0, ~0U);  // libc's daemon() and forkpty() replace some unseen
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
  end_waits();
  stop_sampling_thread();
  send_thread_end();
  leave_all_teams();
  end_mpi_thread();
  this_thread.channel = nullptr;
  std::atomic_signal_fence(std::memory_order_seq_cst);
  release(*channel);
}

void* run_thread(void* claimed) {
  auto* channel = static_cast<Channel*>(claimed);
  const Scratch& start = scratch_of(*channel);
  {
    const KeptErrno kept;
    inherit_blocked_timer_signal(start.blocks_timer_signal);
    ::pthread_setspecific(thread_end_key, channel);
    begin_thread(channel, MessageKind::thread_start, {});
  }
  return start.routine(start.argument);
}

[[gnu::constructor]] void construct() { start_process(); }

[[gnu::destructor]] void end_process() {
  const KeptErrno kept;
  if (!this_thread.channel) return;
  if (has_shown_code()) read_code_map();
  if (has_threads) request_thread_scan();
  send_thread_end();
  if (const Writer writer{}) writer.send(MessageKind::exit);
}

/// Forked children often end so, without destructors.
[[noreturn]] void exit_at_once(int status) {
  if (this_thread.channel && !this_thread.is_writing && is_this_process()) {
    suspend_sampling_thread();
    end_process();
    end_waits();
    release(*std::exchange(this_thread.channel, nullptr));
  }
  next_exit.call(status);
  __builtin_unreachable();
}

}  // namespace

void start_process() {
  static constinit std::atomic<bool> has_started = false;
  if (has_started.load(std::memory_order_relaxed) || has_started.exchange(true)) return;
  const KeptErrno kept;
  // Looking up takes the loader's lock, which a signal handler or a forked child may never get.
  next_pthread_create.address();
  look_up_watched_calls();
  look_up_io_calls();
  next_exit.address();
  look_up_signal_functions();
  look_up_signal_stack_function();
  // Doing this later would clear an error that the program has yet to fetch with dlerror.
  look_up_linked_runtime();
  hide_wrappers_without_function();
  if (::pthread_key_create(&thread_end_key, end_thread) != 0) return;
  control = map_memory();
  if (!control) return;
  ::pthread_atfork([] { fork_ns = now_ns(); }, nullptr, begin_forked_image);
  if (!wrap_streams()) control->has_unseen_streams = true;
  prepare_unwinding();
  prepare_sampling();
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
  start.blocks_timer_signal = program_blocks_timer_signal();
  const int error = next_pthread_create.call(thread, attributes, &run_thread, static_cast<void*>(channel));
  if (error != 0) release(*channel);
  if (error == 0) note_call(watched("pthread_create"), HEADROOM_RETURN_ADDRESS, 0);
  return error;
}

HEADROOM_EXPORT void _exit(int status) { exit_at_once(status); }
HEADROOM_EXPORT void _Exit(int status) noexcept { exit_at_once(status); }

}  // namespace headroom::probe
