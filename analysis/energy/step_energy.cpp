#include "analysis/energy/step_energy.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

namespace headroom {
namespace {

/// Weighted by the periods' lengths. The time after the last is not known, and is left out.
Signature mean_of_periods(const std::vector<MeasuredPeriod>& periods) {
  Signature mean;
  if (periods.empty()) return mean;
  const double covered_s = periods.back().end_s - periods.front().begin_s;
  mean.node.fill(0);
  for (const auto& [begin_s, end_s, signature] : periods) {
    const double weight = (end_s - begin_s) / covered_s;
    for (std::size_t metric = 0; metric < mean.node.size(); ++metric)
      mean.node[metric] += weight * signature.node[metric];
    for (const auto& [index, gpu] : signature.gpus) {
      for (std::size_t metric = 0; metric < gpu.size(); ++metric)
        mean.gpus[index][metric] += weight * gpu[metric];
    }
  }
  mean.node[Signature::seconds] = covered_s;
  return mean;
}

/// EAR writes 0 for what it did not measure.
double if_measured(double value) { return value > 0 ? value : absent; }

}  // namespace

StepEnergy::StepEnergy(const JobStep& step) {
  for (const auto& [name, node] : step.nodes) {
    const Signature means = node.whole_step ? *node.whole_step : mean_of_periods(node.periods);
    const auto count = static_cast<double>(node.stands_for);
    const double seconds = means.node[Signature::seconds];
    nodes += node.stands_for;
    gpus += node.stands_for * std::ssize(means.gpus);
    rests_on_periods |= !node.whole_step;
    lacks_gpu_flops |= !means.gpus.empty() && means.sum_over_gpus(Signature::gpu_gflops) == 0;
    time_s = is_absent(seconds) ? absent : std::max(time_s, seconds);
    energy_j += count * seconds * if_measured(means.node[Signature::node_w]);
    gflop +=
        count * seconds * (means.node[Signature::cpu_gflops] + means.sum_over_gpus(Signature::gpu_gflops));
    package_j += count * seconds * if_measured(means.node[Signature::package_w]);
    dram_j += count * seconds * if_measured(means.node[Signature::dram_w]);
    gpu_j += count * seconds * means.sum_over_gpus(Signature::gpu_w);
    node_w += count * if_measured(means.node[Signature::node_w]);
    cpu_ghz += count * if_measured(means.node[Signature::cpu_khz]) / 1e6;
    cpi += count * if_measured(means.node[Signature::cpi]);
    memory_gb_s += count * if_measured(means.node[Signature::memory_gb_s]);
    mpi_pct += count * means.node[Signature::mpi_pct];
  }
  for (double* mean : {&node_w, &cpu_ghz, &cpi, &memory_gb_s, &mpi_pct}) *mean /= static_cast<double>(nodes);
  gpu_j = if_measured(gpu_j);
  if (!has_counters()) mpi_pct = absent;
}

std::vector<const JobStep*> main_steps(std::span<const JobStep> steps) {
  constexpr double longest_share_of_a_setup_step = 0.1;
  std::map<std::int64_t, double> longest_s_with_counters;
  std::map<std::int64_t, bool> has_covered_steps;
  for (const JobStep& step : steps) {
    const StepEnergy energy(step);
    double& longest_s = longest_s_with_counters[step.id.job];
    if (energy.has_counters()) longest_s = std::fmax(longest_s, energy.time_s);
    has_covered_steps[step.id.job] |= !step.id.covers_other_steps();
  }
  std::vector<const JobStep*> chosen;
  for (const JobStep& step : steps) {
    const StepEnergy energy(step);
    const double longest_s = longest_s_with_counters[step.id.job];
    const bool is_side_step = step.id.covers_other_steps()
                                  ? has_covered_steps[step.id.job] || longest_s > 0
                                  : energy.time_s < longest_share_of_a_setup_step * longest_s;
    if (energy.has_counters() || !is_side_step) chosen.push_back(&step);
  }
  return chosen;
}

std::string step_label(const JobStep& step, std::span<const JobStep> steps) {
  const StepId& id = step.id;
  if (id.job == StepId::unknown) return "";
  const auto is_twin = [&](const JobStep& other) {
    return other.id.job == id.job && other.id.step == id.step;
  };
  return fmt::format("{}.{}{}", id.job, id.step == StepId::batch_step ? "batch" : std::to_string(id.step),
                     std::ranges::count_if(steps, is_twin) > 1 ? fmt::format(".{}", id.app) : "");
}

}  // namespace headroom
