#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "analysis/threads/cpu_usage.hpp"

namespace headroom {

/// Which samples count. An empty list lets all pass.
struct SampleFilter {
  using Ranges = std::vector<std::pair<std::int64_t, std::int64_t>>;  ///< with both ends

  Ranges ranks;
  Ranges tids;
  std::vector<std::string> modules;  ///< shell patterns
  std::vector<UsageClass> usage_classes;
  double from_s = 0;  ///< from the start of the run
  double to_s = std::numeric_limits<double>::infinity();
  std::string description;  ///< the options as given; empty if there are none

  bool selects_times() const { return !usage_classes.empty() || from_s > 0 || std::isfinite(to_s); }
};

/// The times that pass the filter, from a run that was read whole.
WindowsByClock selected_times(const SampledRun& run, const SampleFilter& filter,
                              const HotspotOptions& options);

/// Removes the counts of other ranks, threads and modules; the threads themselves stay.
void filter_counts(const SampleFilter& filter, const std::map<std::uint32_t, int>& rank_of_pid,
                   Samples& samples);

}  // namespace headroom
