#pragma once

#include <vector>

#include "analysis/estimates/estimate_tables.hpp"
#include "analysis/model/options.hpp"
#include "analysis/model/sampled_code.hpp"
#include "io/importer/importer.hpp"
#include "io/perf/survey.hpp"
#include "pipeline/parallel/ranks.hpp"
#include "stages/modelled_cpus.hpp"

namespace headroom {

/// Collective. The ranks share the files to find the registers sampled in the hot loops, and then those loops
/// to model them. All give `inputs`; only the root gives the rest and gets the result, one for each run.
std::vector<estimates::ModelledRun> model_hot_loops(const Ranks& ranks, const std::vector<RunInput>& inputs,
                                                    const std::vector<SampledRun>& sampled,
                                                    const std::vector<InspectedCode>& code,
                                                    const std::vector<ModelledCpus>& cpus,
                                                    perf::LatestSurvey& surveys,
                                                    const AnalysisOptions& options);

}  // namespace headroom
