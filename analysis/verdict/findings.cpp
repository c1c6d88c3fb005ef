#include "analysis/verdict/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "analysis/calls/own_code.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/speedup.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/threads/rows.hpp"

namespace headroom {

namespace {

std::vector<Finding> waiting_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time) {
  std::vector<Finding> findings = thread_findings(tables, run, time);
  if (!time.leaves_out_runtimes)
    std::ranges::move(
        (has_mpi_waits(tables, run.run) ? mpi_findings : rank_findings)(tables, run, time.whole_s),
        std::back_inserter(findings));
  return findings;
}

/// A thread without a CPU can make each of the others wait for as long. Waits far beyond that are the
/// program's.
std::vector<Finding> waits_beyond_preemption(const Tables& tables, RunRow run) {
  constexpr double least_share = 0.1;
  const auto preempted = tables.rows_where(run.run, &WallTimeRow::kind, "preempted");
  if (run.doubt != "preempted" || preempted.empty()) return {};
  const double explained = preempted.front().pct / 100 * (as_real(run.threads) - 1);
  const double traced = waits_for_preempted_s(tables, run.run) / as_real(run.ranks) /
                        metric_value(tables, run.run, "elapsed_s");
  run.doubt.clear();
  std::vector<Finding> findings;
  for (Finding& finding : waiting_findings(tables, run, AdvisedTime(tables, run))) {
    const double saved =
        1 - 1 / finding.speedup - std::fdim(explained, finding.kind == "rank_imbalance" ? traced : 0);
    if (!(saved >= std::max(least_share, explained))) continue;
    finding.basis = Basis::predicted;
    finding.evidence += " The gain leaves out what the preemption of threads could explain.";
    add_saving(findings, saved, std::move(finding));
  }
  return findings;
}

}  // namespace

AdvisedTime::AdvisedTime(const Tables& tables, const RunRow& run) : leaves_out_runtimes(!run.doubt.empty()) {
  const double mean_cpu_s = metric_value(tables, run.run, "cpu_s") / as_real(run.threads);
  if (leaves_out_runtimes) {
    for (const CategoryRow& row : tables.rows<CategoryRow>(run.run)) {
      if (row.category == "mpi" || row.category == "openmp" || row.category == "pthread")
        whole_pct -= row.coverage_pct;
    }
    for (const WallPlaceRow& row : tables.rows<WallPlaceRow>(run.run)) {
      if (row.kind == "io" || row.kind == "sleep") whole_pct += or_zero(100 * row.blocked_s / mean_cpu_s);
    }
    whole_s = mean_cpu_s * whole_pct / 100;
  } else {
    whole_s = metric_value(tables, run.run, "elapsed_s");
    if (mean_cpu_s > 0) whole_pct = std::fmax(100 * whole_s / mean_cpu_s, 100);
  }
}

std::string AdvisedTime::share_text(double share) const {
  return fmt::format("{:.1f}% of the time{}", 100 * share,
                     leaves_out_runtimes ? " outside the runtimes" : "");
}

double AdvisedTime::share_of(double sampled_pct, double elapsed_pct) const {
  return std::min(std::fmax(std::isfinite(elapsed_pct) ? elapsed_pct / 100 : 0, sampled_pct / whole_pct),
                  1.0);
}

void add_saving(std::vector<Finding>& findings, double saved_share, Finding finding) {
  constexpr double smallest_saving = 0.01;
  if (!(saved_share >= smallest_saving)) return;
  finding.speedup = speedup_by_saving(std::fmin(saved_share, finding.share_pct / 100));
  findings.push_back(std::move(finding));
}

std::string place_of(const WallPlaceRow& row) {
  return row.place.empty() ? place_text(row.function, row.source, row.module) : row.place;
}

std::vector<Finding> profile_findings(const Tables& tables, const RunRow& run) {
  if (tables.count<CategoryRow>(run.run) + tables.count<WallTimeRow>(run.run) == 0) return {};
  const AdvisedTime time(tables, run);
  std::vector<AdvisedLoop> loops = advised_loops(tables, run, time);
  std::vector<Finding> findings = build_findings(tables, run, time, loops);
  const auto add = [&](std::vector<Finding> more) { std::ranges::move(more, std::back_inserter(findings)); };
  add(loop_findings(tables, run, time, loops));
  add(library_findings(tables, run, time, loops));
  add(wall_findings(tables, run, time));
  add(waiting_findings(tables, run, time));
  add(waits_beyond_preemption(tables, run));
  return findings;
}

}  // namespace headroom
