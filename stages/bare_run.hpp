#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "analysis/model/trace.hpp"
#include "stages/run_input.hpp"

// What the readers of task traces and of energy files share.

namespace headroom {

/// A run that has no profile.
struct BareRun {
  int ranks = 0;    ///< 0 if unknown
  int threads = 0;  ///< so too
  double elapsed_s = absent;
  std::string elapsed_gap;                     ///< why that is not the run's time
  std::map<std::string, std::string> summary;  ///< empty values are left out
  Diagnostics diagnostics;
};

/// `runs`, `summary`, `diagnostics` and the metric `elapsed_s`.
Tables bare_run_tables(const std::string& run, const RunInput& input, const BareRun& bare);

/// As find_paraver_runs(), for a trace whose labels pass the test.
std::vector<RunInput> find_paraver_runs_labelled(const std::filesystem::path& path,
                                                 bool (*test)(const TraceLabels&));

}  // namespace headroom
