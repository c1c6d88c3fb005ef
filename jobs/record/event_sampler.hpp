#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "jobs/record/event_log.hpp"
#include "jobs/record/sampling_plan.hpp"

namespace headroom::jobs {

/// Samples with the kernel's perf events, which need no probe. An event that threads inherit must have a
/// buffer on every CPU. So each thread gets events of its own, which follow it, when the kernel tells of its
/// start; what it does before that is not sampled.
class EventSampler {
 public:
  enum class Scope {
    held_program,     ///< from its exec, with all that it starts
    running_process,  ///< with its descendants
    whole_node,       ///< without registers and stacks, which are other users'
    unprobed,         ///< those of a process and its descendants into which the probe was not loaded
  };
  struct Settings {
    Scope scope = Scope::held_program;
    pid_t process = 0;
    std::int64_t frequency_hz = 0;
    BufferPlan buffers;
    std::uint64_t first_scan_ns = 0;  ///< for unprobed processes
  };
  struct Outcome {
    std::vector<MappedFile> sampled_files;
    bool has_followed_any = false;
    Texts warnings;
  };

  /// Throws an InputError that says what to change, unless sampling has begun or the scope is `unprobed`.
  EventSampler(const Settings& settings, probe::SampleWriter& writer);
  ~EventSampler();

  /// Starts the thread that empties the buffers.
  void start();
  /// Throws what that thread has met.
  Outcome finish();

 private:
  /// A thread or, for the whole node, a CPU.
  struct Source {
    std::uint32_t pid = 0;
    /// Of mappings, execs, forks and its exit; each wakes us. Until there is a buffer for samples, it also
    /// takes those, without stacks.
    EventBuffer news;
    std::optional<EventBuffer> samples;
    std::uint64_t period_ns = 0;
    std::uint64_t exit_ns = 0;
  };

  perf_event_attr clock_event(bool waits_for_exec) const;
  void wake_at(const EventBuffer& buffer, std::uint32_t key);
  bool follow(std::uint32_t pid, std::uint32_t key, bool waits_for_exec = false);
  bool open_samples(std::uint32_t key, Source& source, bool waits_for_exec = false);
  void follow_process(const probe::Origin& origin, std::uint32_t parent_pid);
  void follow_new_threads(std::uint32_t pid);
  void follow_children(std::uint32_t pid, std::uint32_t tid);
  void look_for_unprobed(std::uint32_t pid, std::uint32_t parent_pid);
  void note_refusal(std::uint32_t pid, int cause);
  void serve();
  void empty_buffers();
  void handle(std::uint32_t key, const KernelRecord& record);
  void let_go(std::uint32_t key, bool has_ended);
  void slow_down();
  void stop();

  Settings settings_;
  probe::SampleWriter& writer_;
  EventLog log_{writer_};
  Descriptor poller_;
  Descriptor stop_event_;
  std::uint64_t start_ns_ = probe::now_ns();
  std::map<std::uint32_t, Source> sources_;           ///< by tid or CPU
  std::map<std::uint32_t, std::uint64_t> forked_ns_;  ///< of threads that are still to be followed
  std::map<std::uint32_t, std::string> examined_;  ///< the program of each process that was probed or refused
  std::size_t locked_bytes_ = 0;
  std::uint64_t lost_samples_ = 0;
  bool has_followed_any_ = false;
  std::map<int, std::string> warnings_;  ///< by errno
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace headroom::jobs
