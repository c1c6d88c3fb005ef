#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <vector>

#include "analysis/model/sampled_code.hpp"
#include "stages/modelled_cpus.hpp"

namespace headroom {

/// What one run sampled in a function.
struct InspectionRequest {
  std::size_t run = 0;
  ModelledCpus cpus;
  std::uint64_t run_period = 0;
  std::map<std::uint64_t, Weight> self_by_address;
  std::set<std::uint64_t> call_sites;  ///< that are on its stacks

  void serialize(auto& archive) { archive(run, cpus, run_period, self_by_address, call_sites); }
};

/// One function of one binary, for all the runs that sampled it.
struct InspectionTask {
  CodeAddress function;
  std::string binary;
  DebugFiles debug_files;
  std::vector<InspectionRequest> requests;

  /// A guess at the work, for dealing tasks out.
  std::uint64_t size() const;
  void serialize(auto& archive) { archive(function, binary, debug_files, requests); }
};

/// The functions whose loops count: those with samples, and callers with 0.1% of the time below them.
/// The tasks of one binary are adjacent.
std::vector<InspectionTask> inspection_tasks(const std::vector<SampledRun>& runs,
                                             const std::vector<ModelledCpus>& cpus);

/// Carries out the tasks with the given indices, and adds the results to `code_of_run`. A run gets the cost
/// of its loops with 0.01% of its time, and the listing of those with 0.5%, and of its functions with 2%,
/// whatever other runs need. Tells `report_progress` the share that is done.
void inspect_code(const std::vector<InspectionTask>& tasks, const std::vector<std::size_t>& share,
                  std::vector<InspectedCode>& code_of_run,
                  const std::function<void(double)>& report_progress);

}  // namespace headroom
