#pragma once

#include "analysis/model/samples.hpp"
#include "io/perf/stack_resolver.hpp"
#include "io/perf/survey.hpp"

namespace headroom::perf {

struct SampleRequest {
  CallFramesOf call_frames_of;
  bool wants_timeline = false;  ///< fills Samples::timeline
  bool wants_log = false;       ///< fills Samples::log
  /// Sees the user-mode samples of all events in mapped code, in file order. That is the
  /// order of time for the samples that one thread takes on one CPU.
  std::function<void(const Sample&, const Mapping&)> visit;
};

/// The second and last pass over a recording. The profile is weighed by the fastest clock event, else by
/// cycles, else by the event with the most samples. Stacks come from that event, else from a clock with stack
/// dumps. Of the probe's events, those on a CPU weigh the profile together. Times are on the recording's
/// clock.
Samples read_samples(const Survey& survey, const SampleRequest& request);

}  // namespace headroom::perf
