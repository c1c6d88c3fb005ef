#pragma once

#include <map>
#include <optional>
#include <string>

#include "io/probe/sample_writer.hpp"
#include "jobs/record/outside_unwinder.hpp"
#include "jobs/record/probe_memory.hpp"

namespace headroom::jobs {

/// Samples, from outside, the blocked time that the probe cannot: where it wraps nothing, and in waits that
/// never end. Only a place at which a thread was found blocked gets any.
class BlockedThreads {
 public:
  /// All three must outlive it.
  BlockedThreads(const ProbeMemory& memory, MappedCode& code, probe::SampleWriter& samples)
      : memory_(memory), code_(code), unwinder_(code), samples_(samples) {}

  /// Looks at all threads, and finds those whose blocked time grows without samples.
  void survey();
  /// Looks at those, if it is time to. Returns when to call it next.
  std::uint64_t follow_up();
  /// For a process that is about to end.
  void note_open_waits(std::uint32_t image);
  /// Before the image's channels are freed. Its threads that were found in a wait that is still open were
  /// blocked until `time_ns`.
  void end_image(std::uint32_t image, std::uint64_t time_ns);

 private:
  struct OpenWait {
    std::uint64_t begin_ns = 0;  ///< by the probe's clock; it tells one wait from the next
    std::uint64_t blocked_since_ns = 0;
    SampledState state{};
    std::string chain;
  };
  struct Thread {
    probe::BlockedAccount* account = nullptr;
    std::uint32_t image = 0, pid = 0, tid = 0;
    std::uint64_t looked_ns = 0;
    std::int64_t unexplained_ns = 0;  ///< at the last survey
    std::uint64_t followed_until_ns = 0;
    std::uint64_t major_faults = 0;
    OpenWait open_wait;

    std::string proc_text(const char* name) const;
    std::int64_t unexplained_now_ns() const;
  };

  /// Null if the channel has no thread whose blocked time is sampled.
  Thread* thread_of(probe::Channel& channel);
  void note_open_wait(Thread& thread);
  void sample_if_blocked(Thread& thread);
  std::optional<SampledState> state_of(Thread& thread, long system_call) const;

  const ProbeMemory& memory_;
  MappedCode& code_;
  OutsideUnwinder unwinder_;
  probe::SampleWriter& samples_;
  std::map<const probe::Channel*, Thread> threads_;
  std::uint64_t surveyed_ns_ = probe::now_ns();
  std::uint64_t follow_up_ns_ = UINT64_MAX;
};

}  // namespace headroom::jobs
