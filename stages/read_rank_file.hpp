#pragma once

#include <optional>

#include "analysis/model/sampled_run.hpp"
#include "analysis/threads/sample_filter.hpp"
#include "io/importer/importer.hpp"
#include "io/perf/survey.hpp"
#include "stages/binary_finder.hpp"

namespace headroom {

/// The samples of one run that count.
struct SampleSelection {
  SampleFilter filter;
  std::optional<WindowsByClock> windows;  ///< in place of the filter's times and classes
};

/// Adds one perf.data file and its side file to `run`. One that cannot be read is entered among the run's
/// unreadable files.
void read_rank_file(const InputPart& part, perf::LatestSurvey& surveys, BinaryFinder& binaries,
                    const ClassRules& rules, const SampleSelection& selection, SampledRun& run);

/// Throws an InputError if the files of a run, once all are merged, cannot be used together.
void check_run_is_usable(const RunInput& input, const SampledRun& run);

}  // namespace headroom
