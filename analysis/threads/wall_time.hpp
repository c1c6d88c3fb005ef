#pragma once

#include <functional>
#include <vector>

#include "analysis/model/measurement.hpp"
#include "analysis/model/sampled_code.hpp"
#include "analysis/threads/thread_times.hpp"

// The wall time of the mean working thread. A rank has as many slots as it has working threads at once, and
// each slot lasts as long as the run. Slots are filled in this order:
//
//   working threads   their samples, bounded by the kernel's exact sums; their preempted time; else unknown
//   drivers           what they do alone, in a slot that is empty or waits for a lock; and whatever else they
//                     do while the rank has no working thread
//   empty slots       openmp in a team, else idle; but one is unknown while the rank has neither

namespace headroom {

/// One thread of a rank whose roles are known.
struct RankThread {
  const SampledThread* samples = nullptr;
  const SplitThread* split = nullptr;
  const ThreadSummary* summary = nullptr;
};

/// Gets each count of blocked time that is part of the wall time, with the nanoseconds that it stands for.
using BlockedSink = std::function<void(const SampleCount&, std::uint64_t)>;

/// Fills the rank's `wall_times`, and adds to the run's `caused_times`. The periods must be nanoseconds.
void split_wall_time(const Samples& samples, const NamedLocations& named, ContextFinder& contexts,
                     const std::vector<RankThread>& threads, RankSummary& rank, SampledRun& run,
                     const BlockedSink& on_blocked);

/// `wall_time` and `wall_places`, without a `run` column; empty if the run cannot support them.
std::vector<Table> wall_tables(const Measurement& measured, const InspectedCode& code);

}  // namespace headroom
