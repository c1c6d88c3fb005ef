#pragma once

#include <cstdint>
#include <vector>

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// The functions of one recording's locations.
struct NamedLocations {
  struct Function {
    CodeAddress key;
    Category category = Category::others;
    bool is_outlined_region = false;
  };
  struct Place {
    std::uint32_t function = 0;  ///< index in `functions`
    std::uint64_t address = 0;   ///< ELF virtual address
  };

  std::vector<Function> functions;
  std::vector<Place> places;  ///< parallel to Samples::locations
};

/// The counts of a thread that have call paths, which are all or a sparse second series.
const std::vector<SampleCount>& stacks_of(const SampledThread& thread, const Samples& samples);

/// Splits each thread's time by category and by OpenMP region; parallel to Samples::threads.
///
/// Both depend on the callers: sched_yield called by MPI is MPI time, and a kernel's time belongs to the
/// region that called it. A function's time in a thread is therefore split as its stacks are: those of the
/// thread if it has enough, else those of the whole recording.
std::vector<ThreadSummary> summarise_threads(const Samples& samples, const NamedLocations& named);

}  // namespace headroom
