#pragma once

#include <memory>
#include <optional>

#include "io/recording/layout.hpp"
#include "jobs/record/event_sampler.hpp"
#include "jobs/record/hardware_counters.hpp"
#include "jobs/record/launch.hpp"
#include "jobs/record/mpi_recorder.hpp"
#include "jobs/record/perf_maps.hpp"
#include "jobs/record/record.hpp"
#include "jobs/record/watcher.hpp"

namespace headroom::jobs {

/// Throws an InputError that says what to change, if neither the probe nor perf events can sample at that
/// frequency.
void check_recording_is_possible(std::int64_t frequency_hz);

/// All that measures one rank: the probe and its timers, perf events, and the watcher. The members are in the
/// order in which to call them; up to start(), an InputError says why the rank cannot be recorded.
class Collection {
 public:
  Collection(const RecordRequest& request, const Launch& launch, Notify notify);

  /// To be set in the program's process.
  std::map<std::string, std::string> environment() const;
  /// To a program that is held before its exec, unless the request says that it runs. Claims the folder only
  /// once sampling works, so a failed start leaves it free for the next try.
  void attach(pid_t program);
  void start();
  /// Finishes the samples and the probe's file, and returns the binaries that they name.
  std::vector<MappedFile> stop();
  /// Before start(), and again after stop().
  void describe(recording::SideFile& side_file) const;
  bool reached_data_limit() const { return samples_->is_full(); }

 private:
  void choose_samplers();
  void warn_once(std::string_view message) const;

  const RecordRequest& request_;
  const Launch& launch_;
  Notify notify_;
  pid_t program_ = 0;
  std::string why_no_probe_;
  bool uses_timers_ = false;
  bool has_used_events_ = false;
  timespec file_time_at_start_ = file_time_now();
  std::optional<ProbeMemory> memory_;
  std::optional<probe::SampleWriter> samples_;
  std::optional<HardwareCounters> counters_;
  std::optional<EventSampler> events_;
  std::optional<MpiRecorder> mpi_;
  std::optional<Watcher> watcher_;
};

}  // namespace headroom::jobs
