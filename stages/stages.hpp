#pragma once

#include <optional>
#include <string>

#include "analysis/estimates/estimate_tables.hpp"
#include "analysis/model/measurement.hpp"
#include "analysis/model/options.hpp"
#include "analysis/model/sampled_code.hpp"
#include "analysis/mpi/call_paths.hpp"
#include "analysis/mpi/trace_work.hpp"
#include "analysis/tasks/cpu_times.hpp"
#include "analysis/threads/timeline.hpp"
#include "io/importer/importers.hpp"
#include "stages/modelled_cpus.hpp"

namespace headroom {

/// One run on the rank that owns it, with what the ranks have worked out for it together.
struct Run {
  std::string id;  ///< r0, r1, ...
  RunInput input;
  Measurement measured;
  RunTimeline timeline;

  // For samples.
  std::optional<SampledRun> unfiltered;  ///< if a filter selected those in `measured`
  ModelledCpus cpus;
  InspectedCode code;
  estimates::ModelledRun hot_loops;

  // For events.
  std::optional<efficiency::TraceWork> work;
  TracedCalls calls;
  std::optional<tasks::CpuTimes> cpu_times;
  Tables views;

  Tables tables;  ///< of the stages so far
};

/// All tables of one run. Each has a `run` column, and none depends on another run.
Tables analyse_run(Run run, const AnalysisOptions& options, Importers& importers);

/// Adds to the tables of all runs those that compare them, which are computed from these tables alone.
void compare_runs(Tables& tables, const AnalysisOptions& asked);

}  // namespace headroom
