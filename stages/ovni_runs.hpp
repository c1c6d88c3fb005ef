#pragma once

#include <filesystem>

#include "analysis/tasks/cpu_times.hpp"
#include "stages/run_input.hpp"

namespace headroom {

/// A raw ovni folder is one run, and so is a trace that ovniemu wrote.
std::vector<RunInput> find_ovni_runs(const std::filesystem::path& path);

/// All of a run's tables but its views. `times` has no rows if the trace's rows are threads.
Tables ovni_run_tables(const std::string& run, const RunInput& input, const Trace& trace,
                       const tasks::CpuTimes& times);

}  // namespace headroom
