#include "analysis/energy/energy_tables.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/energy/step_energy.hpp"
#include "analysis/model/speedup.hpp"

namespace headroom {
namespace {

Table energy_row(const std::string& run, const JobStep& step, std::string_view role) {
  Table table("energy",
              "The energy of each job step; only a row whose role is `run` is part of its run's figures",
              {run_column(),
               integer_column("job", "", "the scheduler's id"),
               integer_column("step", "", "4294967291 is the batch script"),
               integer_column("nodes", "", "that it ran on"),
               real_column("time_s", "s", "of its longest node"),
               real_column("energy_j", "J", "sum over nodes of power x time"),
               real_column("edp_js", "J s", "energy x time"),
               real_column("gflops_per_w", "GFlop/J", "of CPUs and GPUs; 0 where EAR counted no operation"),
               text_column("role", "run; batch, which covers the job's other steps; or other"),
               integer_column("app", "", "EAR's id of the program within the step"),
               text_column("name", "the job's"),
               text_column("policy", "EAR's"),
               integer_column("gpus", "", "that drew power, on all nodes"),
               real_column("package_j", "J", "the CPUs' part of the energy"),
               real_column("dram_j", "J", "the memory's"),
               real_column("gpu_j", "J", "the GPUs'"),
               real_column("node_w", "W", "mean power of a node"),
               real_column("cpu_ghz", "GHz", "mean frequency"),
               real_column("cpi", "", "cycles per instruction"),
               real_column("memory_gb_s", "GB/s", "mean of a node"),
               real_column("mpi_pct", "%", "of the time, in MPI")});
  if (step.id.job == StepId::unknown) return table;
  const StepEnergy sums(step);
  table.add_row({run,           step.id.job,         step.id.step, sums.nodes,  sums.time_s, sums.energy_j,
                 sums.edp_js(), sums.gflops_per_w(), role,         step.id.app, step.name,   step.policy,
                 sums.gpus,     sums.package_j,      sums.dram_j,  sums.gpu_j,  sums.node_w, sums.cpu_ghz,
                 sums.cpi,      sums.memory_gb_s,    sums.mpi_pct});
  return table;
}

Table energy_metrics(const std::string& run, const JobStep& step, const StepEnergy& sums) {
  const std::string_view power_gap = is_absent(sums.node_w) ? "EAR measured no power on some node." : "";
  const std::string_view gap =
      is_absent(sums.time_s) ? "The oldest loops files of EAR have neither time stamps nor a total time."
                             : power_gap;
  const std::string_view flops_gap = gap.empty() && !(sums.gflop > 0)
                                         ? "EAR counted no floating-point operations, as without its library."
                                         : gap;
  MetricRows metrics(run, "");
  metrics.add("energy_j", sums.energy_j, gap, step.reported_energy_j);
  metrics.add("node_power_w", sums.node_w, power_gap);
  metrics.add("edp_js", sums.edp_js(), gap);
  metrics.add("gflops_per_w", sums.gflops_per_w(), flops_gap);
  return metrics.table();
}

/// In equal slots of whole seconds, the mean over the nodes and the time that periods cover.
Table power_table(const std::string& run, const JobStep& step) {
  constexpr double most_slots = 200;
  Table table("power", "The mean power of a node over time",
              {run_column(), real_column("begin_s", "s", "since the start of the step"),
               real_column("end_s", "s", "since the start of the step"),
               real_column("node_w", "W", "the whole node, with the parts that follow"),
               real_column("package_w", "W", "its CPUs"), real_column("dram_w", "W", "its memory"),
               real_column("gpu_w", "W", "its GPUs")});
  double last_s = 0;
  for (const auto& [name, node] : step.nodes)
    last_s = std::max(last_s, node.periods.empty() ? 0 : node.periods.back().end_s);
  if (last_s == 0) return table;
  const double slot_s = std::max(std::ceil(last_s / most_slots), 1.0);
  struct Slot {
    double covered_s = 0;
    std::array<double, 4> joules{};
  };
  std::map<std::int64_t, Slot> slots;
  for (const auto& [name, node] : step.nodes) {
    for (const auto& [begin_s, end_s, means] : node.periods) {
      const std::array watts{means.node[Signature::node_w], means.node[Signature::package_w],
                             means.node[Signature::dram_w], means.sum_over_gpus(Signature::gpu_w)};
      if (!(watts[0] > 0)) continue;
      for (auto index = static_cast<std::int64_t>(begin_s / slot_s);
           static_cast<double>(index) * slot_s < end_s; ++index) {
        const double from_s = static_cast<double>(index) * slot_s;
        const double overlap_s = std::min(end_s, from_s + slot_s) - std::max(begin_s, from_s);
        Slot& slot = slots[index];
        slot.covered_s += overlap_s;
        for (std::size_t part = 0; part < watts.size(); ++part) slot.joules[part] += overlap_s * watts[part];
      }
    }
  }
  for (const auto& [index, slot] : slots) {
    const double from_s = static_cast<double>(index) * slot_s;
    std::vector<Cell> cells{run, from_s, std::min(from_s + slot_s, last_s)};
    for (const double joules : slot.joules) cells.emplace_back(joules > 0 ? joules / slot.covered_s : absent);
    table.add_row(std::move(cells));
  }
  return table;
}

Diagnostics energy_diagnostics(const JobStep& step, const StepEnergy& sums) {
  Diagnostics diagnostics = step.diagnostics;
  if (sums.rests_on_periods) {
    diagnostics.add(
        Severity::note, "energy_from_periods",
        "a node has no row in an apps file, so its time and energy are those of its periods, without "
        "the seconds after the last");
  }
  if (sums.lacks_gpu_flops && sums.gflop > 0) {
    diagnostics.add(
        Severity::warning, "uncounted_gpu_flops",
        "GPUs drew power, but EAR counted none of their operations: GFlops/W has only the CPUs' work");
  }
  return diagnostics;
}

}  // namespace

Tables energy_tables(const std::string& run, const JobStep& step) {
  const StepEnergy sums(step);
  Tables tables;
  tables.add(energy_row(run, step, "run"));
  tables.add(power_table(run, step));
  tables.add(energy_metrics(run, step, sums));
  tables.add(of_run(run, energy_diagnostics(step, sums).table()));
  return tables;
}

Table side_step_table(const std::string& run, const JobStep& step) {
  return energy_row(run, step, step.id.covers_other_steps() ? "batch" : "other");
}

Tables energy_ranking(const Tables& tables) {
  Table table("energy_ranking", "The best run by each measure, among those that have an energy",
              {text_column("measure", "fastest, most_frugal, lowest_edp or most_gflops_per_w"), run_column(),
               real_column("value", "", "its time_s, energy_j, edp_js or gflops_per_w"),
               real_column("lead_pct", "%", "how far the next best run is from that value")});
  constexpr std::array<std::tuple<const char*, const char*, double>, 4> measures{
      {{"fastest", "time_s", 1},
       {"most_frugal", "energy_j", 1},
       {"lowest_edp", "edp_js", 1},
       {"most_gflops_per_w", "gflops_per_w", -1}}};
  for (const auto& [measure, column, sign] : measures) {
    std::vector<std::pair<double, std::size_t>> ranked;
    const std::vector<Row> rows = tables.rows("energy");
    for (const Row& row : rows) {
      if (row.text("role") == "run" && row.real("energy_j") > 0 && row.real(column) > 0)
        ranked.emplace_back(sign * row.real(column), row.index());
    }
    if (ranked.size() < 2) continue;
    std::ranges::sort(ranked);
    table.add_row({measure, rows[ranked[0].second].text("run"), sign * ranked[0].first,
                   100 * std::abs(ranked[1].first / ranked[0].first - 1)});
  }
  Tables ranking;
  if (table.size() > 0) ranking.add(std::move(table));
  return ranking;
}

std::vector<Finding> energy_findings(const Tables& tables) {
  std::vector<Finding> findings;
  for (const Row& row : tables.rows("energy")) {
    const std::string& run = row.text("run");
    const double mpi_pct = row.real("mpi_pct");
    const bool has_profile = !is_absent(metric_value(tables, run, "cpu_s"));
    const bool is_worth_naming = mpi_pct >= 1 && mpi_pct < 100;
    if (row.text("role") != "run" || has_profile || !is_worth_naming) continue;
    findings.push_back(
        {.run = run,
         .kind = "mpi",
         .subject = "EAR",
         .speedup = speedup_by_saving(mpi_pct, 100),
         .action = "Spend less time in MPI",
         .place = fmt::format("job {}, step {}", row.integer("job"), row.integer("step")),
         .evidence = fmt::format("EAR measured {:.1f}% of the ranks' time in MPI. Record a run with "
                                 "'headroom record' to see where.",
                                 mpi_pct)});
  }
  return findings;
}

}  // namespace headroom
