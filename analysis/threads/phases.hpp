#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <vector>

#include "analysis/calls/calling_context.hpp"
#include "analysis/model/time_windows.hpp"

// Cuts one file's samples down to the phase that counts (RunPhase), before anything is summed up. All later
// steps then see a shorter run. The samples must have their logs, and all their locations must be named.

namespace headroom {

/// What the frames of a stack are to the phase.
struct FrameMarks {
  bool is_function = false;    ///< the one that was named, also where it is inlined
  bool is_its_region = false;  ///< the body of one of its OpenMP regions
  bool starts_mpi = false;
  bool is_truncation = false;

  void add(const FrameMarks& other) {
    is_function = is_function || other.is_function;
    is_its_region = is_its_region || other.is_its_region;
    starts_mpi = starts_mpi || other.starts_mpi;
    is_truncation = is_truncation || other.is_truncation;
  }
};

/// A sample of any log, on the clock of its thread's span.
struct PhaseSample {
  std::size_t thread = 0;  ///< index in Samples::threads
  std::uint64_t time_ns = 0;
  std::uint64_t period = 0;
  bool is_blocked = false;
  bool is_sparse = false;  ///< of the second series that only carries stacks
  FrameMarks marks;
  CallingContext context;
};

class PhaseCutter {
 public:
  /// `marks` is parallel to the locations. The ranks of the samples must be in `run`.
  PhaseCutter(Samples& samples, const NamedLocations& named, ContextFinder& contexts,
              std::vector<FrameMarks> marks, SampledRun& run);

  /// Leaves out each rank's pauses, its start-up if it pauses as soon as MPI lets it, and the time for which
  /// it waits in MPI until another rank resumes.
  void cut_pauses();
  /// Leaves out the time outside the marked function. Returns whether a stack has that.
  bool cut_to_function();
  /// Enters what is left into the ranks and the phase of the run.
  void finish();

 private:
  class FunctionTime;

  void for_each_sample(const std::function<void(const PhaseSample&)>& visit);
  bool describe(const TimedSample& timed, const SampleLog& log, PhaseSample& sample);
  /// Multiplies the period of each sample by its factor, and drops those that get none.
  void reweigh(const std::function<double(const PhaseSample&)>& factor_of);
  double share_in(const TimeWindows& windows, const PhaseSample& sample) const;
  std::vector<TimeSpan> waits_for_paused_ranks(const std::vector<PhaseSample>& of_main_thread) const;

  Samples& samples_;
  const NamedLocations& named_;
  ContextFinder& contexts_;
  SampledRun& run_;
  std::vector<FrameMarks> marks_of_location_;
  std::vector<FrameMarks> marks_of_path_;
  double mean_period_ = 0;
  std::vector<std::uint64_t> sampled_waits_ns_;  ///< by thread, before any cut

  struct CountedTime {
    TimeSpan span;
    TimeWindows windows;
    std::uint64_t ns = 0;  ///< a better estimate than the windows' length, if samples gave those
  };
  std::map<int, CountedTime> ranks_;
};

}  // namespace headroom
