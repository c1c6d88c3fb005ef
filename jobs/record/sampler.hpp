#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>

#include "jobs/system/process.hpp"

namespace headroom::jobs {

/// The errno of opening the most modest event there is on a process (0: this one; -1: all); 0 if that works.
int refusal_to_sample(pid_t process = 0);

/// These throw an InputError that says what to change: if the kernel does not allow that frequency, and if
/// perf cannot sample at it.
void check_frequency(std::int64_t frequency_hz);
void check_sampling_is_possible(std::int64_t frequency_hz);

/// Such as "6.1.187"; empty if perf does not tell.
std::string perf_version();

struct SamplerSettings {
  pid_t process = 0;  ///< -1 for all, without their stacks and registers
  std::filesystem::path output;
  std::int64_t frequency_hz = 0;
  int ranks_on_node = 1;
  bool records_switches = true;
  bool needs_stacks = false;       ///< rather fail than copy less of each stack
  std::int64_t data_limit_mb = 0;  ///< 0 for none
};

/// A `perf record` attached to a process and to all that it starts. Attaching, where perf could start the
/// program itself, keeps perf out of the program's environment, streams and exit status.
class Sampler {
 public:
  /// Returns once perf is sampling; otherwise throws an InputError with the cause.
  explicit Sampler(const SamplerSettings& settings);
  ~Sampler();

  bool records_stacks() const { return records_stacks_; }
  /// Lets perf finish its file. Returns what it said if it failed; otherwise nothing.
  std::string stop();
  /// After stop(): whether perf had stopped by itself, at the data limit.
  bool reached_data_limit() const;

 private:
  class Perf;

  std::unique_ptr<Perf> perf_;
  bool records_stacks_ = false;
};

}  // namespace headroom::jobs
