#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <optional>
#include <set>
#include <thread>

#include "io/probe/sample_writer.hpp"
#include "jobs/record/blocked_threads.hpp"
#include "jobs/record/mpi_recorder.hpp"
#include "jobs/record/probe_sums.hpp"
#include "jobs/record/resident_memory.hpp"
#include "jobs/record/sampling_pace.hpp"
#include "jobs/record/thread_counters.hpp"

namespace headroom::jobs {

/// A thread that, while the program runs, reads its threads' counters, empties the probe's queues and answers
/// the probe's requests. Unasked, it wakes four times a second once the program is under way.
class Watcher {
 public:
  /// Made just before the program starts. `memory` is null without the probe; it and `samples` must outlive
  /// this. The scans come `first_scan_ns` apart, and later less often.
  Watcher(pid_t program, ProbeMemory* memory, probe::SampleWriter* samples, std::uint64_t first_scan_ns);
  ~Watcher();

  /// When the program has ended. Throws what the thread has met. `mpi` is null without the probe.
  probe::ProbeFile finish(MpiRecorder* mpi);
  /// After finish().
  std::vector<MappedFile> sampled_files() const { return code_.sampled_files(); }

 private:
  struct Image {
    std::uint32_t pid = 0;
    std::uint64_t start_ns = 0;
    std::set<std::uint32_t> threads;
  };

  void stop();
  void watch();
  void serve_probe();
  void answer_requests();
  void set_sample_period();
  void begin_image(const ProbeMessage& message);
  void end_image(std::uint32_t image, std::uint64_t time_ns);
  void free_ended_images();
  void handle(const ProbeMessage& message);
  void add_sample(const ProbeMessage& message);
  void add_mapping(const ProbeMessage& message);
  probe::Futex& wakeup() { return memory_ ? memory_->control().wakeup : own_wakeup_; }

  pid_t program_;
  ProbeMemory* memory_;
  probe::SampleWriter* samples_;
  std::uint64_t first_scan_ns_;
  std::uint64_t start_ns_ = probe::now_ns();
  bool has_timers_ = memory_ && memory_->control().timers != probe::TimerClock::none;
  std::uint64_t first_period_ns_ = memory_ ? memory_->control().sample_period_ns.load() : 0;
  ThreadCounters counters_;
  LateStarts late_starts_;
  MappedCode code_;
  ProbeSums sums_{code_};
  MemoryGauge gauge_{program_, start_ns_};
  std::vector<pid_t> processes_;  ///< when their counters were last read
  std::optional<BlockedThreads> blocked_ =
      memory_ && samples_ ? std::make_optional<BlockedThreads>(*memory_, code_, *samples_) : std::nullopt;
  std::map<std::uint32_t, Image> live_images_;
  bool has_seen_program_ = false;
  probe::Futex own_wakeup_{};
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace headroom::jobs
