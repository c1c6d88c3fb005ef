#include "analysis/verdict/findings.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>

#include "analysis/calls/rows.hpp"
#include "analysis/loops/speedup.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/rows.hpp"

namespace headroom {
namespace {

class RunAdvisor {
 public:
  RunAdvisor(const Tables& tables, const RunRow& run, std::vector<Finding>& findings)
      : tables_(tables),
        run_(run.run),
        ranks_(as_real(run.ranks)),
        threads_per_rank_(as_real(run.threads) / ranks_),
        row_(run),
        time_(tables, run),
        findings_(findings) {}

  void advise() {
    advise_on_options();
    advise_on_loops();
    std::ranges::move(wall_findings(tables_, row_, time_), std::back_inserter(findings_));
    if (tables_.count<WallTimeRow>(run_) == 0) advise_on_services();
    if (time_.leaves_out_runtimes) return;
    advise_on_openmp();
    if (has_mpi_waits(tables_, run_)) {
      std::ranges::move(mpi_findings(tables_, row_, time_.whole_s), std::back_inserter(findings_));
    } else {
      advise_on_mpi();
    }
    advise_on_locks();
  }

 private:
  double metric(MetricName name) const { return metric_value(tables_, run_, name); }

  void add(double saved_share, Finding finding) {
    constexpr double smallest_saving = 0.01;
    if (!(saved_share >= smallest_saving)) return;
    finding.run = run_;
    finding.speedup = speedup_by_saving(saved_share);
    findings_.push_back(std::move(finding));
  }

  void advise_on_options() {
    double unoptimised_pct = 0;
    std::string hottest;
    for (const CompileOptionsRow& unit : tables_.rows<CompileOptionsRow>(run_)) {
      if (as_real(unit.is_optimised) != 0) continue;
      if (hottest.empty()) hottest = unit.file;
      unoptimised_pct += unit.coverage_pct;
    }
    const double share = std::min(unoptimised_pct / time_.whole_pct, 1.0);
    if (share < 0.1) return;
    findings_.push_back(
        {.run = run_,
         .kind = "optimise",
         .action = "Compile with -O2 or more",
         .place = hottest,
         .evidence = fmt::format("{} is in code built with less. Do that before anything else, and "
                                 "record again.",
                                 time_.share_text(share)),
         .share_pct = 100 * share});
  }

  void advise_on_loops() {
    for (Finding& finding : loop_findings(tables_, run_, time_)) findings_.push_back(std::move(finding));
  }

  /// For sources that do not tell who causes the time.
  void advise_on_services() {
    constexpr std::array<std::pair<const char*, const char*>, 3> actions{
        {{"memory", "Allocate and copy less memory"},
         {"io", "Read and write less, or in binary form"},
         {"string", "Handle fewer strings"}}};
    const std::vector<FunctionRow> functions = tables_.rows<FunctionRow>(run_);
    for (const auto& [category, action] : actions) {
      const auto hottest =
          std::ranges::find(functions, category, [](const FunctionRow& row) { return row.category; });
      // Time in poll is waiting, mostly by the helper threads of MPI libraries.
      if (hottest == functions.end() || hottest->function.ends_with("poll")) continue;
      double share = 0;
      for (const CategoryRow& row : tables_.rows_where(run_, &CategoryRow::category, category))
        share = row.coverage_pct / time_.whole_pct;
      add(share,
          {.kind = category,
           .action = action,
           .place = place_text(hottest->function, "", hottest->module),
           .evidence = fmt::format("{} is in library functions of this kind.", time_.share_text(share))});
    }
  }

  void advise_on_openmp() {
    const double elapsed_s = metric("elapsed_s");
    for (const RegionRow& region : tables_.rows<RegionRow>(run_)) {
      const double imbalance_s = std::fmin(region.imbalance_s, region.gain_s);
      const double runtime_s = region.gain_s - imbalance_s - or_zero(region.lock_s);
      add(region.lock_s / elapsed_s,
          {.kind = "locks",
           .subject = region.region,
           .action = "Let the threads of this OpenMP region wait less for each other's turn",
           .place = place_text(region.region, region.source, region.module),
           .evidence =
               fmt::format("Waits for locks, critical sections and ordered loops take {:.3g} s of its "
                           "{:.3g} s. Hold them for less time, or use a reduction.",
                           region.lock_s, region.elapsed_s)});
      add(runtime_s / elapsed_s,
          {.kind = "region_overhead",
           .subject = region.region,
           .action = "Fork and synchronise this OpenMP region less often",
           .place = place_text(region.region, region.source, region.module),
           .evidence =
               fmt::format("Forks, barriers and waking threads take {:.3g} s of its {:.3g} s, in {:.0f} "
                           "instances. Merge it with its neighbours, or try OMP_WAIT_POLICY=active.",
                           runtime_s, region.elapsed_s, region.instances)});
      add(imbalance_s / elapsed_s,
          {.kind = "balance_region",
           .subject = region.region,
           .action = "Balance this OpenMP region",
           .place = place_text(region.region, region.source, region.module),
           .evidence =
               fmt::format("Its busiest thread works for {:.3g} s, where an even split needs {:.3g} s. Try "
                           "schedule(dynamic), or smaller static chunks.",
                           region.ideal_s + imbalance_s, region.ideal_s)});
    }
    const double serial_s = metric("serial_work_s");
    add(serial_s * (1 - 1 / threads_per_rank_) / elapsed_s,
        {.kind = "serial",
         .action = "Move serial code into OpenMP regions",
         .evidence =
             fmt::format("For {:.3g} s of {:.3g} s, one of a rank's {:.3g} threads works outside any region.",
                         serial_s, elapsed_s, threads_per_rank_)});
  }

  /// For sources that do not tell who waits.
  void advise_on_locks() {
    if (tables_.count<WallTimeRow>(run_) > 0) return;
    double in_regions_s = 0;
    for (const RegionRow& region : tables_.rows<RegionRow>(run_)) in_regions_s += or_zero(region.lock_s);
    for (const CpuUseRow& use : tables_.rows<CpuUseRow>(run_)) {
      const double spin_s = use.cpu_s / (ranks_ * threads_per_rank_);
      // Waits that the probe has timed are advised on with their regions.
      if (use.use != "spin_lock" || in_regions_s > spin_s / 2) continue;
      add(spin_s / metric("elapsed_s"),
          {.kind = "locks",
           .action = "Hold locks for less time, or use fewer",
           .evidence = fmt::format(
               "Threads spin for locks and critical sections for {:.3g} s of their {:.3g} s of CPU time. "
               "The bottom-up tree shows where.",
               use.cpu_s, metric("cpu_s"))});
    }
  }

  /// The user's function whose time differs most between its slowest rank and the mean one.
  std::optional<FunctionRow> most_uneven_function() const {
    std::vector<FunctionRow> functions = tables_.rows<FunctionRow>(run_);
    const auto excess_s = [](const FunctionRow& row) { return row.rank_max_s - row.rank_mean_s; };
    std::erase_if(functions, [&](const FunctionRow& row) {
      return !(excess_s(row) > 0) ||
             (row.category != "binary" && row.category != "libraries" && row.category != "math");
    });
    return functions.empty() ? std::nullopt : std::optional(std::ranges::max(functions, {}, excess_s));
  }

  /// For sources that do not tell who waits for whom.
  void advise_on_mpi() {
    if (ranks_ < 2 || is_absent(metric("speedup_balanced"))) return;
    std::map<std::int64_t, double> mpi_s_of_rank;
    for (const ThreadRow& thread : tables_.rows<ThreadRow>(run_)) {
      double& longest_s = mpi_s_of_rank[thread.rank];
      if (thread.is_working != 0) longest_s = std::fmax(longest_s, thread.mpi_s);
    }
    if (mpi_s_of_rank.empty()) return;
    double mean_s = 0;
    for (const auto& [rank, mpi_s] : mpi_s_of_rank) mean_s += mpi_s / ranks_;
    const auto [least, most] =
        std::ranges::minmax_element(mpi_s_of_rank, {}, [](const auto& entry) { return entry.second; });
    const std::string spread = fmt::format(
        "Ranks spend {:.3g} s of {:.3g} s in MPI on average, from {:.3g} s (rank {}) to {:.3g} s (rank {}).",
        mean_s, time_.whole_s, least->second, least->first, most->second, most->first);

    // Time in MPI beyond that of the rank that waits least is time spent waiting for that rank.
    const double imbalance_s = mean_s - least->second;
    Finding imbalance{
        .kind = "rank_imbalance", .action = "Balance the work among the ranks", .evidence = spread};
    if (const auto function = most_uneven_function();
        function && (function->rank_max_s - function->rank_mean_s) / threads_per_rank_ > imbalance_s / 4) {
      imbalance.place = place_text(function->function, function->source, function->module);
      imbalance.evidence +=
          fmt::format(" This function takes {:.3g} s on rank {}, and {:.3g} s on average.",
                      function->rank_max_s, as_real(function->slowest_rank), function->rank_mean_s);
    }
    add(imbalance_s / time_.whole_s, imbalance);

    // Starting and ending MPI is no communication. Its time on a CPU is about the same on every rank.
    double communication_s = least->second;
    double blocked_s = 0;
    Finding communication{.kind = "communication", .action = "Communicate less, or overlap it with work"};
    for (const WallPlaceRow& row : tables_.rows_where(run_, &WallPlaceRow::kind, "mpi")) {
      if (row.call.ends_with("MPI_Finalize") || row.call.find("MPI_Init") != std::string::npos ||
          row.call.find("mpi_init") != std::string::npos ||
          row.call.find("mpi_finalize") != std::string::npos) {
        communication_s -= (row.seconds - or_zero(row.blocked_s)) * threads_per_rank_;
        continue;
      }
      blocked_s += or_zero(row.blocked_s) * threads_per_rank_;
      if (!communication.place.empty() || row.call.empty()) continue;
      communication.place = place_text(row.function, row.source, row.module);
      communication.evidence = fmt::format(" Most is in {}.", row.call);
    }
    communication.evidence.insert(
        0, spread + (blocked_s < 0.01 * time_.whole_s
                         ? ""
                         : fmt::format(" They are blocked in it for another {:.3g} s.", blocked_s)));
    add((std::max(communication_s, 0.0) + blocked_s) / time_.whole_s, communication);
  }

  const Tables& tables_;
  std::string run_;
  double ranks_;
  double threads_per_rank_;
  const RunRow& row_;
  AdvisedTime time_;
  std::vector<Finding>& findings_;
};

/// The build-id of the program, under the empty name, and of each library of user code.
std::map<std::string, std::string> builds_of(const Tables& tables, const RunRow& run) {
  std::map<std::string, std::string> builds{{"", summary_value(tables, run.run, "build_id")}};
  for (const FunctionRow& function : tables.rows<FunctionRow>(run.run)) {
    if (function.category == "libraries") builds.try_emplace(function.module, function.build_id);
  }
  return builds;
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

std::vector<Finding> profile_findings(const Tables& tables) {
  std::vector<RunRow> runs = tables.rows<RunRow>();
  std::erase_if(runs, [&](const RunRow& run) { return tables.count<CategoryRow>(run.run) == 0; });
  if (runs.empty()) return {};
  const auto newest = builds_of(tables, runs.back());
  std::erase_if(runs, [&](const RunRow& run) {
    return std::ranges::any_of(builds_of(tables, run), [&](const auto& module) {
      return newest.contains(module.first) && newest.at(module.first) != module.second;
    });
  });
  const auto is_doubted = [](const RunRow& run) { return !run.doubt.empty(); };
  if (!std::ranges::all_of(runs, is_doubted)) std::erase_if(runs, is_doubted);

  std::vector<Finding> findings;
  for (const RunRow& run : runs) RunAdvisor(tables, run, findings).advise();
  return findings;
}

Table verdict_table(std::vector<Finding> findings) {
  std::vector<VerdictRow> rows;
  std::ranges::stable_sort(findings, std::greater{}, [](const Finding& finding) {
    return is_absent(finding.speedup) ? std::numeric_limits<double>::infinity() : finding.speedup;
  });
  constexpr std::size_t most_findings = 8;
  constexpr int most_of_one_kind = 4;
  std::set<std::pair<std::string, std::string>> listed;
  std::map<std::string, int> count_of_kind;
  for (const Finding& finding : findings) {
    if (rows.size() == most_findings) break;
    if (!listed.emplace(finding.kind, finding.subject).second ||
        ++count_of_kind[finding.kind] > most_of_one_kind)
      continue;
    rows.push_back(
        {.run = finding.run,
         .kind = finding.kind,
         .speedup = finding.speedup,
         .basis = std::string(name_of(finding.basis)),
         .action = finding.action,
         .place = finding.place,
         .evidence = finding.evidence,
         .loop_match = finding.loop_match,
         .share_pct = is_absent(finding.share_pct) ? 100 - 100 / finding.speedup : finding.share_pct});
  }
  return rows;
}

}  // namespace headroom
