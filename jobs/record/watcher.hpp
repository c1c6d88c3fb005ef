#pragma once

#include <atomic>
#include <exception>
#include <map>
#include <set>
#include <thread>

#include "io/probe/sample_writer.hpp"
#include "jobs/record/probe_sums.hpp"
#include "jobs/record/thread_counters.hpp"

namespace headroom::jobs {

/// A thread that, while the program runs, reads its threads' counters, empties the probe's queues and answers
/// the probe's requests. Unasked, it wakes four times a second once the program is under way.
class Watcher {
 public:
  /// Made just before the program starts. `memory` is null without the probe, and `samples` while perf
  /// samples; both must outlive it.
  Watcher(pid_t program, ProbeMemory* memory, probe::SampleWriter* samples);
  ~Watcher();

  /// When the program has ended. Finishes the samples too. Throws what the thread has met.
  probe::ProbeFile finish();

 private:
  struct Image {
    std::uint32_t pid = 0;
    std::uint64_t looked_ns = 0;  ///< its start, or when its mappings were last read
    std::set<std::uint32_t> threads;
  };

  void stop();
  void watch();
  void serve_probe();
  std::map<std::uint32_t, std::string> answer_requests();
  void begin_image(const ProbeMessage& message);
  void end_image(std::uint32_t image, std::uint64_t time_ns);
  void free_ended_images();
  void note_mappings(std::uint32_t image, std::string_view maps);
  void look_at_code(std::uint32_t image, std::uint64_t unless_within_ns);
  void handle(const ProbeMessage& message);
  void add_sample(const ProbeMessage& message);
  void add_calls(const ProbeMessage& message);
  probe::Bell& doorbell() { return memory_ ? memory_->control().doorbell : own_doorbell_; }

  pid_t program_;
  ProbeMemory* memory_;
  probe::SampleWriter* samples_;
  std::uint64_t start_ns_ = probe::now_ns();
  std::uint64_t round_start_ns_ = 0;  ///< of the latest serve_probe()
  ThreadCounters counters_;
  MappedCode code_;
  ProbeSums sums_{code_};
  std::map<std::uint32_t, Image> live_images_;
  bool has_seen_program_ = false;
  probe::Bell own_doorbell_{};
  std::atomic<bool> is_stopping_ = false;
  std::exception_ptr failure_;
  std::thread thread_;
};

}  // namespace headroom::jobs
