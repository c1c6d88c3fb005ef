#pragma once

#include <functional>
#include <map>

#include "analysis/model/sampled_run.hpp"
#include "analysis/threads/activity.hpp"
#include "stages/binary_finder.hpp"

namespace headroom {

using BinaryOf = std::function<FoundBinary&(const MappedFile&)>;

/// One file's samples, and what attributing them needs to know of it.
struct FileSamples {
  const Samples& samples;
  const std::map<std::uint32_t, int>& rank_of_pid;  ///< for the process of every thread
  BinaryOf binary_of;
  std::string clock;  ///< as in RankSummary; the threads' spans are on it
  /// Adds every sample to the tracker; empty if their periods are no times.
  std::function<void(ActivityTracker&)> replay;
};

/// Parallel to the locations of `samples`. Enters their functions into the run.
std::vector<CallSite> name_locations(const Samples& samples, const BinaryOf& binary_of,
                                     const ClassRules& rules, SampledRun& run);

/// Names the functions of one file's samples, and adds them to a run that does not hold these ranks yet.
void attribute_samples(const FileSamples& file, const ClassRules& rules, SampledRun& run);

}  // namespace headroom
