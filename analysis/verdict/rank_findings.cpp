#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>

#include "analysis/calls/own_code.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/findings.hpp"

namespace headroom {
namespace {

/// The user's function whose time differs most between its slowest rank and the mean one.
std::optional<FunctionRow> most_uneven_function(const Tables& tables, const std::string& run) {
  std::vector<FunctionRow> functions = tables.rows<FunctionRow>(run);
  const auto excess_s = [](const FunctionRow& row) { return row.rank_max_s - row.rank_mean_s; };
  std::erase_if(functions, [&](const FunctionRow& row) {
    return !(excess_s(row) > 0) ||
           (row.category != "binary" && row.category != "libraries" && row.category != "math");
  });
  return functions.empty() ? std::nullopt : std::optional(std::ranges::max(functions, {}, excess_s));
}

/// How much longer the busiest rank works than the mean one. Time without a CPU is no work.
double uneven_work_s(const std::vector<ThreadRow>& threads) {
  std::map<std::int64_t, double> lost_s_of_rank;
  for (const ThreadRow& thread : threads) {
    double& longest_s = lost_s_of_rank[thread.rank];
    if (thread.is_working != 0) longest_s = std::fmax(longest_s, thread.mpi_s + or_zero(thread.preempted_s));
  }
  double sum_s = 0;
  double least_s = absent;
  for (const auto& [rank, lost_s] : lost_s_of_rank) {
    sum_s += lost_s;
    least_s = std::fmin(least_s, lost_s);
  }
  return sum_s / as_real(lost_s_of_rank.size()) - least_s;
}

/// For a run of which the ranks' times cannot be compared.
std::vector<Finding> remarks_on_mpi_share(const Tables& tables, const std::string& run) {
  const auto rows = tables.rows_where(run, &CategoryRow::category, "mpi");
  if (rows.empty() || !(rows.front().coverage_pct >= 20) ||
      !tables.rows_where(run, &DiagnosticRow::code, DiagnosticCode("summed_ranks").text()).empty())
    return {};
  return {{.kind = "mpi_time",
           .basis = Basis::measured,
           .action = "Much of the time is in MPI",
           .evidence = fmt::format("{:.1f}% of the sampled time is in MPI, and the input does not tell why.",
                                   rows.front().coverage_pct),
           .share_pct = rows.front().coverage_pct,
           .advice = "A run of all ranks under 'headroom record' would tell waiting from communication.",
           .is_remark = true}};
}

}  // namespace

std::vector<Finding> rank_findings(const Tables& tables, const RunRow& run, double whole_s) {
  const double ranks = as_real(run.ranks);
  const double threads_per_rank = as_real(run.threads) / ranks;
  std::vector<Finding> findings;
  if (ranks < 2) return findings;
  if (is_absent(metric_value(tables, run.run, "speedup_balanced")))
    return remarks_on_mpi_share(tables, run.run);
  std::map<std::int64_t, double> mpi_s_of_rank;
  const std::vector<ThreadRow> threads = tables.rows<ThreadRow>(run.run);
  for (const ThreadRow& thread : threads) {
    double& longest_s = mpi_s_of_rank[thread.rank];
    if (thread.is_working != 0) longest_s = std::fmax(longest_s, thread.mpi_s);
  }
  if (mpi_s_of_rank.empty()) return findings;
  double mean_s = 0;
  for (const auto& [rank, mpi_s] : mpi_s_of_rank) mean_s += mpi_s / ranks;
  const auto [least, most] =
      std::ranges::minmax_element(mpi_s_of_rank, {}, [](const auto& entry) { return entry.second; });
  const std::string spread = fmt::format(
      "Ranks spend {:.3g} s of {:.3g} s in MPI on average, from {:.3g} s (rank {}) to {:.3g} s (rank {}).",
      mean_s, whole_s, least->second, least->first, most->second, most->first);

  // Time in MPI beyond that of the rank that waits least is time spent waiting for that rank.
  const double imbalance_s = std::min(mean_s - least->second, uneven_work_s(threads));
  Finding imbalance{
      .kind = "rank_imbalance", .action = "Balance the work among the ranks", .evidence = spread};
  if (const auto function = most_uneven_function(tables, run.run);
      function && (function->rank_max_s - function->rank_mean_s) / threads_per_rank > imbalance_s / 4) {
    imbalance.place = place_text(function->function, function->source, function->module);
    imbalance.evidence +=
        fmt::format(" This function takes {:.3g} s on rank {}, and {:.3g} s on average.",
                    function->rank_max_s, as_real(function->slowest_rank), function->rank_mean_s);
  }
  add_saving(findings, imbalance_s / whole_s, imbalance);

  // Starting and ending MPI is no communication. Its time on a CPU is about the same on every rank.
  double communication_s = least->second;
  double blocked_s = 0;
  Finding communication{.kind = "communication", .action = "Communicate less, or overlap it with work"};
  for (const WallPlaceRow& row : tables.rows_where(run.run, &WallPlaceRow::kind, "mpi")) {
    if (row.call.ends_with("MPI_Finalize") || row.call.find("MPI_Init") != std::string::npos ||
        row.call.find("mpi_init") != std::string::npos ||
        row.call.find("mpi_finalize") != std::string::npos) {
      communication_s -= (row.seconds - or_zero(row.blocked_s)) * threads_per_rank;
      continue;
    }
    blocked_s += or_zero(row.blocked_s) * threads_per_rank;
    if (!communication.place.empty() || row.call.empty()) continue;
    communication.place = place_text(row.function, row.source, row.module);
    communication.evidence = fmt::format(" Most is in {}.", row.call);
  }
  communication.evidence.insert(
      0, spread + (blocked_s < 0.01 * whole_s
                       ? ""
                       : fmt::format(" They are blocked in it for another {:.3g} s.", blocked_s)));
  add_saving(findings, (std::max(communication_s, 0.0) + blocked_s) / whole_s, communication);
  return findings;
}

}  // namespace headroom
