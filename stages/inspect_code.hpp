#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <vector>

#include "analysis/model/sampled_code.hpp"
#include "io/binary/binaries.hpp"
#include "stages/modelled_cpus.hpp"

// The stage that reads the sampled code: the loops and source lines of each function, and what its loops cost
// on a model of the CPU. Loop coverage and the potential speedups come from it. Functions are independent of
// each other, so ranks share them.

namespace headroom {

/// What the work on any function or loop needs to know of the run.
struct CodeContext {
  std::map<ModuleId, SampledModule> modules;
  ModelledCpus cpus;
  std::uint64_t run_period = 0;

  void serialize(auto& archive) { archive(modules, cpus, run_period); }
};

/// What a run sampled in one function.
struct InspectionTask {
  CodeAddress function;
  std::map<std::uint64_t, Weight> self_by_address;
  std::set<std::uint64_t> call_sites;  ///< that are on its stacks

  /// A guess at the work.
  std::uint64_t size() const { return 1 + self_by_address.size(); }
  void serialize(auto& archive) { archive(function, self_by_address, call_sites); }
};

/// The functions whose loops count: those with samples, and callers with 0.1% of the time below them.
std::vector<InspectionTask> inspection_tasks(const SampledRun& run, const std::set<ProbedPlace>& mpi_sites);

/// Gives the cost of loops with 0.01% of the run's time, and the listing of those with 0.5%, and of a
/// function with 2%. What an earlier run needed too is not worked out again.
InspectedFunction inspect_function(const InspectionTask& task, const CodeContext& context,
                                   Binaries& binaries);

}  // namespace headroom
