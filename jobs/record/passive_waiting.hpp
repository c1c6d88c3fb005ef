#pragma once

#include "io/probe/probe_file.hpp"
#include "jobs/system/process.hpp"

// perf stops and restarts a hardware timer whenever a thread leaves or gets a CPU, at up to 5 us a switch in
// a virtual machine. The probe's timers cost nothing then, so they suit threads that sleep at every barrier.

namespace headroom::jobs {

/// Whether the environment tells the OpenMP threads of this command to sleep at once. True only if the probe
/// is sure to be loaded: the program itself is linked with a runtime.
bool will_wait_passively(const Texts& command);

/// Whether the threads blocked so often that perf may have slowed them by over 3%.
bool has_switched_often(const std::vector<probe::ThreadCounts>& threads);

}  // namespace headroom::jobs
