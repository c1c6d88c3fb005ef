#pragma once

#include "jobs/study/study.hpp"

// Carries out an experiment through Slurm: a job for each trial, and an analysis that waits for all of them.

namespace headroom::jobs {

/// Writes the scripts of what is missing, and changes nothing else. Needs no Slurm.
void write_scripts(const Study& study, const Notify& notify);

/// Submits what is neither done nor in the queue.
void submit_study(const Study& study, const Notify& notify);

/// Returns what the analysis printed, once the jobs have ended. Throws an InputError if they left no report.
std::string wait_for_study(const Study& study, const Notify& notify);

}  // namespace headroom::jobs
