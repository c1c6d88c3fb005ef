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

/// A third pass, for what depends on both a sample's time and its function. Visits the samples that weigh the
/// profile, with the index of each one's leaf in the locations of `samples`, which read_samples() gave.
void replay_samples(const Survey& survey, Samples& samples,
                    const std::function<void(const Sample&, std::uint32_t leaf)>& visit);

}  // namespace headroom::perf
