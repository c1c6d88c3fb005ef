#pragma once

#include <vector>

#include "analysis/model/measurement.hpp"
#include "analysis/mpi/between_calls.hpp"
#include "analysis/threads/sample_filter.hpp"
#include "analysis/threads/timeline.hpp"
#include "io/binary/binaries.hpp"
#include "io/importer/importer.hpp"
#include "io/rules/class_rules.hpp"

// The first stage for samples, which each rank runs on the files that it reads. It gives every address its
// function and every function its category, tells spinning and overhead from work by the call path, and sums
// up by function, call path, thread and time.

namespace headroom {

/// Classes the files of one run.
class SampleClassifier {
 public:
  SampleClassifier(Binaries& binaries, const ClassRules& rules, const SampleFilter& filter,
                   Measurement& measured);

  /// Moves the Measurement's `raw_samples` into its `samples`, as far as they pass the filter. If that
  /// selects times, they wait for add_waiting_parts(), since which times those are is known only from the
  /// whole run, which has so many `parts`.
  void add_part(std::size_t parts);
  void add_waiting_parts(const WindowsByClock& windows);

  /// With a filter: all samples, for what describes the whole run.
  std::optional<SampledRun> unfiltered;
  /// The ranks of these parts whose MPI calls the probe saw. None with a filter, which those do not follow.
  std::vector<RecordedRank> recorded_ranks;
  /// The working threads of these parts over time, whatever the filter.
  ThreadTracks tracks{.wants_usage = true};

 private:
  Binaries& binaries_;
  const ClassRules& rules_;
  const SampleFilter& filter_;
  Measurement& measured_;
  std::vector<Samples> waiting_;
};

/// Whether the rules ask for the loops of this function. The binary must have been found.
bool has_loops_analysed(Binary& binary, const FunctionSymbol& function, const ClassRules& rules);

/// Throws an InputError if the files of a run, once all are merged, cannot be used together.
void check_run_is_usable(const RunInput& input, const SampledRun& run);

}  // namespace headroom
