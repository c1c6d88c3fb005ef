#pragma once

#include "analysis/model/samples.hpp"
#include "io/perf/stack_resolver.hpp"
#include "io/perf/survey.hpp"

namespace headroom::perf {

/// The second pass over a recording. The profile is weighed by the fastest clock event, else by cycles, else
/// by the event with the most samples. Stacks come from that event, else from a clock with stack dumps.
/// With `windows`, sorted and on the recording's clock, samples at other times are left out.
Samples read_samples(const Survey& survey, const CallFramesOf& call_frames_of,
                     const std::optional<std::vector<TimeSpan>>& windows = std::nullopt);

/// For what depends on both a sample's time and its function: visits the samples that weigh the profile, and
/// maybe those outside the windows. It takes a third pass if they were too many to keep in `samples`.
void replay_samples(const Survey& survey, Samples& samples,
                    const std::function<void(const TimedSample&)>& visit);

}  // namespace headroom::perf
