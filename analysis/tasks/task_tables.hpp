#pragma once

#include "analysis/tasks/cpu_times.hpp"
#include "analysis/verdict/finding.hpp"

namespace headroom::tasks {

/// The real CPUs among the rows.
int cpu_count(const CpuTrace& cpus);

/// `task_types`, `subsystems`, `cpus` and `metrics`. `times` are those of all rows.
Tables task_tables(const std::string& run, const CpuTrace& cpus, const CpuTimes& times);

/// Idle CPUs, from the per-run tables.
std::vector<Finding> task_findings(const Tables& tables);

}  // namespace headroom::tasks
