#include "stages/modelled_cpus.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "io/binary/cpu_models.hpp"

namespace headroom {

CpuChoice cpu_choice(const std::optional<std::string>& recorded, const std::optional<std::string>& target) {
  CpuChoice choice;
  if (recorded) choice.recorded = cpu_named(*recorded);
  if (target) choice.target = cpu_named(*target);
  return choice;
}

ModelledCpus modelled_cpus(const RecordingFacts& facts, const CpuChoice& choice) {
  const Cpu recorded = choice.recorded.value_or(cpu_of(facts.architecture, facts.cpu_id, facts.vector_bits));
  return {recorded, choice.target.value_or(recorded)};
}

void describe_cpus(const ModelledCpus& cpus, const RecordingFacts& facts, Profile& profile, RunInfo& info) {
  info.summary["micro_architecture"] = cpu_of(facts.architecture, facts.cpu_id, facts.vector_bits).name;
  if (!cpus.recorded.name.empty()) {
    info.summary["analysis_architecture"] = facts.architecture;
    info.summary["analysis_micro_architecture"] = cpus.recorded.name;
    info.summary["vector_target"] =
        fmt::format("{}, {}-bit vectors", cpus.target.name, cpus.target.vector_bits);
  }
  for (const Cpu& cpu : {cpus.recorded, cpus.target})
    if (const std::string doubt = doubt_about_model(cpu);
        !doubt.empty() && !info.diagnostics.contains("other_core_modelled"))
      info.diagnostics.add(Severity::warning, "other_core_modelled", doubt);
  // A bound from a few of the loops would pass for one from all.
  double in_loops = 0;
  double uncosted = 0;
  const LoopProfile* hottest_uncosted = nullptr;
  for (const LoopProfile& loop : profile.loops) {
    in_loops += loop.self;
    if (!is_absent(loop.cost.cycles_if[static_cast<std::size_t>(WhatIf::full_vector)])) continue;
    uncosted += loop.self;
    if (!hottest_uncosted || loop.self > hottest_uncosted->self) hottest_uncosted = &loop;
  }
  if (2 * uncosted <= in_loops) return;
  profile.gaps.cycle_model = "The pipeline model gives no cost for most of the time in loops.";
  const std::string cause =
      !cpus.recorded.name.empty() ? hottest_uncosted->cost.note
      : facts.cpu_id.empty()
          ? "the recording does not name its CPU; give it with --cpu"
          : fmt::format("the CPU '{}' has no model; give a similar one with --cpu", facts.cpu_id);
  info.diagnostics.add(Severity::warning, "no_cycle_model",
                       "the loops have no potential speedups: " +
                           (cause.empty() ? "each has under 0.01% of the time" : cause));
}

}  // namespace headroom
