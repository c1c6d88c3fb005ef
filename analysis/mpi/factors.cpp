#include "analysis/mpi/factors.hpp"

#include <algorithm>

#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom::efficiency {
namespace {

/// Sums over the threads that compute. "Outside" is a rank's time outside MPI.
struct UseSums {
  double threads = 0;
  double useful_s = 0;
  double most_useful_s = 0;
  double mpi_ranks = 0;
  double threads_of_mpi_ranks = 0;
  double outside_by_threads_s = 0;  ///< each rank's, times its threads
  double most_outside_s = 0;

  explicit UseSums(const ParallelUse& use) {
    struct Rank {
      double threads = 0;
      double outside_s = absent;  ///< of its first thread that calls MPI
    };
    std::map<int, Rank> ranks;
    for (const ParallelUse::Thread& thread : use.threads) {
      Rank& rank = ranks[thread.rank];
      if (is_absent(rank.outside_s)) rank.outside_s = use.total_s - thread.mpi_s;
      if (!(thread.useful_s > 0)) continue;
      rank.threads += 1;
      threads += 1;
      useful_s += thread.useful_s;
      most_useful_s = std::max(most_useful_s, thread.useful_s);
    }
    for (const auto& [number, rank] : ranks) {
      if (is_absent(rank.outside_s)) continue;
      mpi_ranks += 1;
      threads_of_mpi_ranks += rank.threads;
      outside_by_threads_s += rank.outside_s * rank.threads;
      most_outside_s = std::max(most_outside_s, rank.outside_s);
    }
  }
};

const std::string& either(const std::string& gap, const std::string& other) {
  return gap.empty() ? other : gap;
}

}  // namespace

void add_factors(const ParallelUse& use, MetricRows& metrics) {
  const UseSums sums(use);
  if (sums.threads == 0 && use.useful_gap.empty()) return;
  const std::string& useful_gap = use.useful_gap;
  const std::string& mpi_gap = either(use.mpi_gap, useful_gap);
  const std::string& replay_gap = either(mpi_gap, use.replay_gap);
  const double total_s = std::max(use.total_s, sums.most_useful_s);
  const double ideal_s = std::clamp(use.ideal_s, sums.most_useful_s, total_s);
  const double mean_useful_s = sums.useful_s / sums.threads;
  metrics.add("parallel_efficiency_pct", 100 * mean_useful_s / total_s, useful_gap);
  metrics.add("load_balance_pct", 100 * mean_useful_s / sums.most_useful_s, useful_gap);
  metrics.add("communication_efficiency_pct", 100 * sums.most_useful_s / total_s, useful_gap);
  metrics.add("serialisation_pct", 100 * sums.most_useful_s / ideal_s, replay_gap);
  metrics.add("transfer_pct", 100 * ideal_s / total_s, replay_gap);
  metrics.add("useful_s", sums.useful_s, either(use.total_gap, useful_gap));
  metrics.add("most_useful_s", sums.most_useful_s, either(use.total_gap, useful_gap));
  metrics.add("ideal_elapsed_s", ideal_s, either(use.total_gap, replay_gap));
  if (sums.threads_of_mpi_ranks <= sums.mpi_ranks) return;

  const double mean_outside_s = sums.outside_by_threads_s / sums.threads_of_mpi_ranks;
  metrics.add("mpi_parallel_efficiency_pct", 100 * mean_outside_s / total_s, mpi_gap);
  metrics.add("mpi_load_balance_pct", 100 * mean_outside_s / sums.most_outside_s, mpi_gap);
  metrics.add("mpi_communication_efficiency_pct", 100 * sums.most_outside_s / total_s, mpi_gap);
  metrics.add("mpi_serialisation_pct", 100 * std::min(sums.most_outside_s / ideal_s, 1.0), replay_gap);
  metrics.add("omp_parallel_efficiency_pct", 100 * mean_useful_s / mean_outside_s, mpi_gap);
  metrics.add("omp_load_balance_pct",
              100 * (mean_useful_s / sums.most_useful_s) / (mean_outside_s / sums.most_outside_s), mpi_gap);
  metrics.add("omp_communication_efficiency_pct", 100 * sums.most_useful_s / sums.most_outside_s, mpi_gap);
}

Tables computation_scalability(const Tables& runs, bool is_weak) {
  Tables tables;
  const std::vector<RunRow> rows = runs.rows<RunRow>();
  for (const RunRow& row : rows) {
    const std::string& run = row.run;
    const double parallel_pct = metric_value(runs, run, "parallel_efficiency_pct");
    if (is_absent(parallel_pct)) continue;
    const auto growth_of = [&](MetricName metric) {
      return metric_value(runs, run, metric) / metric_value(runs, rows.front().run, metric);
    };
    const double work_ratio = is_weak ? row.resources / rows.front().resources : 1;
    const double computation = work_ratio / growth_of("useful_s");
    const std::string_view gap =
        is_absent(computation) ? "It needs the whole useful time of both this run and r0." : "";

    MetricRows metrics(run, "");
    metrics.add("global_efficiency_pct", parallel_pct * computation, gap);
    metrics.add("computation_scalability_pct", 100 * computation, gap);
    const auto add_factor = [&](MetricName name, double factor) {
      metrics.add(name, 100 * factor,
                  gap.empty() && is_absent(factor) ? "It needs the counters of both this run and r0." : gap);
    };
    add_factor("instruction_scalability_pct", work_ratio / growth_of("useful_instructions"));
    add_factor("ipc_scalability_pct", growth_of("ipc"));
    add_factor("frequency_scalability_pct", growth_of("frequency_ghz"));
    tables.add(metrics.table());
  }
  return tables;
}

}  // namespace headroom::efficiency
