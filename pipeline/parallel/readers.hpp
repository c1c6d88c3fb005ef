#pragma once

#include <vector>

#include "pipeline/parallel/ranks.hpp"
#include "stages/stages.hpp"

namespace headroom {

/// The inputs of one format, and the id (rN) of each.
struct RunsToRead {
  std::vector<RunInput> inputs;
  Texts ids;
  Importers& importers;
};

/// Collective. Gives the root the tables of each input, in order; other ranks' results are ignored.
using ReadRuns = std::vector<Tables> (*)(const Ranks& ranks, const RunsToRead& runs,
                                         const AnalysisOptions& options);

/// Collective. Gives the root the per-run tables of all runs, and the privacy of what any rank has read.
Tables analyse_runs(const Ranks& ranks, const std::vector<RunInput>& inputs, Importers& importers,
                    const AnalysisOptions& options);

}  // namespace headroom
