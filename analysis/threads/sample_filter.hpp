#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/model/options.hpp"
#include "analysis/threads/cpu_usage.hpp"

namespace headroom {

/// The times that pass the filter, from a run that was read whole.
WindowsByClock selected_times(const SampledRun& run, const SampleFilter& filter,
                              const HotspotOptions& options);

/// Removes the counts of other ranks, threads and modules; the threads themselves stay.
void filter_counts(const SampleFilter& filter, Samples& samples);

/// Cuts the counts down to the samples within `windows`, which are sorted. The samples must have their logs.
void count_within(const std::vector<TimeSpan>& windows, Samples& samples);

}  // namespace headroom
