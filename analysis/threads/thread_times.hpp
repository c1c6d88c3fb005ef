#pragma once

#include <array>
#include <map>
#include <vector>

#include "analysis/calls/calling_context.hpp"

namespace headroom {

/// The counts of a thread that have call paths, which are all or a sparse second series.
const std::vector<SampleCount>& stacks_of(const SampledThread& thread, const Samples& samples);

/// One function's self time in one thread.
struct FunctionSplit {
  std::array<double, 3> activity_shares{};  ///< by Activity; they add up to 1
  std::uint64_t period = 0;
  std::uint64_t spin_period = 0;
  std::uint64_t overhead_period = 0;
};

struct SplitThread {
  ThreadSummary summary;
  std::map<std::uint32_t, FunctionSplit> functions;  ///< by index in NamedLocations::functions
  KindTimes cpu_periods{};
  KindTimes blocked_periods{};
};

/// Sets the three times of its summary that the POP factors need.
void note_useful_time(SplitThread& thread);

Activity activity_of(const CallingContext& context);

/// Splits each thread's time by calling context; parallel to Samples::threads. A function's time in a thread
/// is split as its stacks are: those of the thread if it has enough, else those of the whole recording.
std::vector<SplitThread> split_threads(const Samples& samples, const NamedLocations& named,
                                       ContextFinder& finder);

}  // namespace headroom
