#pragma once

#include <memory>
#include <optional>

#include "io/recording/layout.hpp"
#include "jobs/record/launch.hpp"
#include "jobs/record/record.hpp"
#include "jobs/record/sampler.hpp"
#include "jobs/record/watcher.hpp"

namespace headroom::jobs {

/// Throws an InputError that says what to change, if neither perf nor the probe can sample at that frequency.
void check_recording_is_possible(std::int64_t frequency_hz);

/// All that measures one rank: the probe, the watcher, and perf or else the probe's timers. The members are
/// in the order in which to call them; up to start(), an InputError says why the rank cannot be recorded.
class Collection {
 public:
  Collection(const RecordRequest& request, const Launch& launch, Notify notify);

  /// To be set in the program's process.
  std::map<std::string, std::string> environment() const;
  /// Claims the folder only once sampling works, so a failed start leaves it free for the next try.
  void attach(pid_t held_program);
  void describe(recording::SideFile& side_file) const;
  /// Not for a process that runs already.
  void start();
  /// Finishes the samples and the probe's file. Returns the binaries that the latter names.
  std::vector<MappedFile> stop();
  bool reached_data_limit() const { return perf_ ? perf_->reached_data_limit() : timer_samples_->is_full(); }

 private:
  /// Empty if perf has started.
  std::string try_perf(const std::filesystem::path& output);
  void use_timers(const std::filesystem::path& output);
  void warn_once(std::string_view message) const;

  const RecordRequest& request_;
  const Launch& launch_;
  Notify notify_;
  pid_t program_ = 0;
  std::string why_no_probe_;
  std::string why_no_perf_;
  std::optional<ProbeMemory> memory_;
  std::optional<Sampler> perf_;
  std::optional<probe::SampleWriter> timer_samples_;
  std::optional<Watcher> watcher_;
};

}  // namespace headroom::jobs
