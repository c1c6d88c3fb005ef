#pragma once

#include <optional>
#include <string>

#include "analysis/code/cpu.hpp"
#include "analysis/model/measurement.hpp"
#include "analysis/model/profile.hpp"
#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// The CPU on which a run's loops are costed, and the one for which they are vectorised.
struct ModelledCpus {
  Cpu recorded;
  Cpu target;

  void serialize(auto& archive) { archive(recorded, target); }
};

/// What the user asked for in place of the recorded CPU.
struct CpuChoice {
  std::optional<Cpu> recorded;
  std::optional<Cpu> target;
};

/// Throws an InputError for a name that has no model.
CpuChoice cpu_choice(const std::optional<std::string>& recorded, const std::optional<std::string>& target);

/// Never the analysing machine's: without a choice or a recorded CPU, there is no model.
ModelledCpus modelled_cpus(const RecordingFacts& facts, const CpuChoice& choice);

/// Enters the CPUs into the run's summary, or the lack of a model into the profile's gaps.
void describe_cpus(const ModelledCpus& cpus, const RecordingFacts& facts, Profile& profile, RunInfo& info);

}  // namespace headroom
