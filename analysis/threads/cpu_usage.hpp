#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/model/options.hpp"
#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// The class of `level` busy CPUs out of `cpus`: that of the last threshold that their share reaches.
UsageClass usage_class(int level, int cpus, const UsageThresholds& thresholds);

/// The level in each short bin of time is the effective time of all threads in it over its width, rounded.
/// The allocation is the union of the ranks' CPUs on each host.
CpuUsage cpu_usage(const SampledRun& run);

/// Sorted stretches of time, by the name of their clock.
using WindowsByClock = std::map<std::string, std::vector<TimeSpan>>;

/// When the run's usage was of one of these classes.
WindowsByClock times_of_classes(const SampledRun& run, const std::vector<UsageClass>& classes,
                                const HotspotOptions& options);

/// The table `cpu_usage`, without its `run` column.
Table cpu_usage_table(const CpuUsage& usage, const HotspotOptions& options);

}  // namespace headroom
