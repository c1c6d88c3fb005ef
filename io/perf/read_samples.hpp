#pragma once

#include "analysis/model/samples.hpp"
#include "io/perf/stack_resolver.hpp"
#include "io/perf/survey.hpp"

namespace headroom::perf {

/// The second pass over a recording. The profile is weighed by the fastest clock event, else by cycles, else
/// by the event with the most samples. Stacks come from that event, else from a clock with stack dumps.
Samples read_samples(const Survey& survey, const CallFramesOf& call_frames_of);

}  // namespace headroom::perf
