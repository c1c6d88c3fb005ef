#pragma once

#include <map>
#include <string>

#include "jobs/study/study.hpp"

// The two commands of Slurm that we use. Accounting (sacct) is not needed.

namespace headroom::jobs {

inline constexpr std::string_view refusal_prefix = "was refused by Slurm: ";

struct QueuedJob {
  std::string id;
  std::string state;  ///< such as "RUNNING" or "PENDING (Priority)"
};

/// The study's jobs that have not ended, by stem. Throws an InputError if Slurm does not answer.
std::map<std::string, QueuedJob> queued_jobs(const Study& study);

/// Submits the task's script, and notes and returns the job's id. An InputError gives sbatch's reason to
/// refuse.
std::string submit_job(const TaskFiles& task, const Texts& options);

}  // namespace headroom::jobs
