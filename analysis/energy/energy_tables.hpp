#pragma once

#include <span>
#include <string>

#include "analysis/model/job_steps.hpp"
#include "analysis/verdict/finding.hpp"

namespace headroom {

/// `energy`, `power`, `metrics` and `diagnostics` of the run that `step` is.
Tables energy_tables(const std::string& run, const JobStep& step);

/// A row of `energy` that is listed with a run, and is no part of its figures.
Table side_step_table(const std::string& run, const JobStep& step);

/// `energy_ranking`, from the per-run tables; nothing unless two runs have an energy.
Tables energy_ranking(const Tables& tables);

/// Time in MPI, for the runs of which nothing else is known.
std::vector<Finding> energy_findings(const Tables& tables);

}  // namespace headroom
