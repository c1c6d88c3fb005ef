#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "analysis/base/text.hpp"
#include "analysis/calls/own_code.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/findings.hpp"

namespace headroom {
namespace {

constexpr const char* lock_advice =
    "Let each thread gather its own result and combine them once, as a reduction does, and do all other work "
    "outside the lock.";

/// The short regions of one function, which one change mends.
struct Forks {
  std::string place;  ///< of the one with the largest gain
  int regions = 0;
  double instances = 0;
  double elapsed_s = 0;
  double runtime_s = 0;
};

class ThreadAdvisor {
 public:
  ThreadAdvisor(const Tables& tables, const RunRow& run, const AdvisedTime& time)
      : tables_(tables),
        run_(run.run),
        threads_(as_real(run.threads)),
        threads_per_rank_(threads_ / as_real(run.ranks)),
        time_(time),
        regions_(tables.rows<RegionRow>(run_)),
        runtime_places_(tables.rows_where(run_, &WallPlaceRow::kind, "openmp")),
        lock_places_(tables.rows_where(run_, &WallPlaceRow::kind, "locks")) {}

  std::vector<Finding> findings() && {
    if (time_.leaves_out_runtimes) {
      advise_on_preemption();
      advise_on_atomics();
    } else {
      for (const RegionRow& region : regions_) advise_on_region(region);
      advise_on_forks();
      advise_on_serial_code();
      tables_.count<WallTimeRow>(run_) > 0 ? advise_on_locks() : advise_on_spinning();
      advise_on_atomics();
      advise_on_idle_threads();
      remark_on_spare_cpus();
    }
    return std::move(findings_);
  }

 private:
  double metric(MetricName name) const { return metric_value(tables_, run_, name); }
  void add(double saved_s, Finding finding) {
    add_saving(findings_, saved_s / time_.whole_s, std::move(finding));
  }

  double wall_s(std::string_view kind) const {
    const auto rows = tables_.rows_where(run_, &WallTimeRow::kind, kind);
    return rows.empty() ? 0 : rows.front().seconds;
  }

  /// The runtime's time for dealing out iterations, which the probe's sums count as work.
  double scheduling_s(const RegionRow& region) const {
    double seconds = 0;
    for (const WallPlaceRow& row : runtime_places_) {
      const bool deals_out = (row.call.starts_with("GOMP_loop_") && !contains(row.call, "_end")) ||
                             row.call.starts_with("__kmpc_dispatch_") ||
                             row.call.starts_with("__kmpc_for_static_");
      if (row.function == region.region && deals_out && !contains(row.call, "ordered"))
        seconds += row.seconds;
    }
    return region.timed_by == "probe" ? std::min(seconds, region.ideal_s) : 0;
  }

  void advise_on_region(const RegionRow& region) {
    const std::string place = place_text(region.region, region.source, region.module);
    // In so short a region, threads end at different times because they were woken at different times.
    constexpr double shortest_instance_s = 10e-6;
    const double imbalance_s = region.elapsed_s / region.instances < shortest_instance_s
                                   ? 0
                                   : std::fmin(region.imbalance_s, region.gain_s);
    const double runtime_s = region.gain_s - imbalance_s - or_zero(region.lock_s) + scheduling_s(region);
    // The probe times the waits, and the samples show their line.
    auto wait = std::ranges::find(lock_places_, region.region, &WallPlaceRow::function);
    if (wait == lock_places_.end() && !lock_places_.empty() && is_timed(lock_places_.front()) &&
        lock_places_.front().seconds > region.lock_s / 2)
      wait = lock_places_.begin();
    add(region.lock_s,
        {.kind = "locks",
         .subject = region.region,
         .action = "Let the threads queue less for this lock",
         .place = wait == lock_places_.end() ? place : place_of(*wait),
         .evidence =
             fmt::format("Waits for locks, critical sections and ordered loops take {:.3g} s of the {:.3g} "
                         "s in this OpenMP region.",
                         region.lock_s, region.elapsed_s),
         .advice = lock_advice});
    if (region.elapsed_s / region.instances < 1e-3) {
      Forks& forks = forks_[region.module + ' ' + region.region.substr(0, region.region.find('.'))];
      if (forks.regions++ == 0) forks.place = place;
      forks.instances += region.instances;
      forks.elapsed_s += region.elapsed_s;
      forks.runtime_s += or_zero(runtime_s);
    } else {
      add(runtime_s, {.kind = "region_overhead",
                      .subject = region.region,
                      .action = "Schedule and synchronise less often in this OpenMP region",
                      .place = place,
                      .evidence = fmt::format(
                          "Forks, barriers and dealing out iterations take {:.3g} s of its {:.3g} s.",
                          runtime_s, region.elapsed_s),
                      .advice = "Give its schedule larger chunks, and use fewer barriers."});
    }
    // Cores differ by this much from moment to moment, and a dynamic schedule costs as much.
    constexpr double least_imbalance = 0.08;
    if (imbalance_s < least_imbalance * region.elapsed_s) return;
    add(imbalance_s,
        {.kind = "balance_region",
         .subject = region.region,
         .action = "Balance this OpenMP region",
         .place = place,
         .evidence = fmt::format("Its busiest thread works for {:.3g} s, where an even split needs {:.3g} s.",
                                 region.ideal_s + imbalance_s, region.ideal_s),
         .advice = "Use schedule(dynamic), or deal out small chunks in turn with schedule(static, 16)."});
  }

  void advise_on_forks() {
    for (const auto& [function, forks] : forks_) {
      add(forks.runtime_s,
          {.kind = "region_overhead",
           .subject = function,
           .action = "Fork OpenMP regions less often here",
           .place = forks.place,
           .evidence = fmt::format(
               "Forks and barriers take {:.3g} s of the {:.3g} s in {}, in {:.0f} instances.",
               forks.runtime_s, forks.elapsed_s,
               forks.regions == 1 ? "this region" : fmt::format("{} regions of this function", forks.regions),
               forks.instances),
           .advice =
               "Move the parallel region to an outer loop, so that each instance has more work, or run so "
               "short a loop on one thread."});
    }
  }

  void advise_on_serial_code() {
    const double serial_s = metric("serial_work_s");
    const double idle_share = 1 - 1 / threads_per_rank_;
    const bool uses_mpi = contains(summary_value(tables_, run_, "experiment_type"), "MPI");
    const std::string advice = fmt::format(
        "{} If each iteration needs the one before, the algorithm must change first, as by colouring.",
        uses_mpi ? "Run more ranks with fewer threads each, or make this a parallel loop."
                 : "Make this a parallel loop.");
    const auto about = [&](double seconds) {
      return Finding{.kind = "serial",
                     .action = "Run this code on all threads",
                     .evidence = fmt::format(
                         "For {:.3g} s of {:.3g} s, one of a rank's {:.3g} threads works here, outside any "
                         "OpenMP region.",
                         seconds, time_.whole_s, threads_per_rank_),
                     .share_pct = 100 * std::min(seconds / time_.whole_s, 1.0),
                     .advice = advice};
    };
    const std::vector<SerialCodeRow> rows = tables_.rows<SerialCodeRow>(run_);
    for (const SerialCodeRow& row : rows) {
      Finding finding = about(row.seconds);
      finding.subject = row.module + ' ' + row.place.substr(0, row.place.find(", "));
      finding.place =
          row.place + (row.hottest_function == row.function ? "" : ", calling " + row.hottest_function);
      add(row.seconds * idle_share, std::move(finding));
    }
    if (!rows.empty()) return;
    Finding finding = about(serial_s);
    finding.action = "Move serial code into OpenMP regions";
    finding.evidence = replaced(finding.evidence, " here,", "");
    finding.advice = "The call tree shows which functions run outside the regions.";
    add(serial_s * idle_share, std::move(finding));
  }

  /// Waits that the probe has timed are advised on with their regions.
  bool is_timed(const WallPlaceRow& wait) const {
    return std::ranges::any_of(regions_,
                               [&](const RegionRow& region) { return region.lock_s > wait.seconds / 2; });
  }

  void advise_on_locks() {
    constexpr double shortest_s = 0.02;  // less may be one or two samples
    for (const WallPlaceRow& row : lock_places_) {
      if (row.call.empty() || row.seconds < shortest_s || is_timed(row)) continue;
      // A thread at a join or a barrier waits for the work of others, and no lock is to blame.
      const bool waits_for_work = contains(row.call, "join") || contains(row.call, "barrier");
      const std::string evidence = fmt::format(
          "The mean thread waits for {} ({:.3g} s){}.", time_.share_text(row.seconds / time_.whole_s),
          row.seconds, row.call.starts_with('[') ? "" : ", most of it in " + row.call);
      if (waits_for_work) {
        waiting_for_work_s_ += row.seconds;
        continue;
      }
      add(row.seconds, {.kind = "locks",
                        .subject = row.module + ' ' + row.function,
                        .action = "Let the threads wait less for each other",
                        .place = place_of(row),
                        .evidence = evidence,
                        .advice = lock_advice});
    }
  }

  /// For sources that do not tell who waits.
  void advise_on_spinning() {
    double in_regions_s = 0;
    for (const RegionRow& region : regions_) in_regions_s += or_zero(region.lock_s);
    for (const CpuUseRow& use : tables_.rows_where(run_, &CpuUseRow::use, "spin_lock")) {
      const double spin_s = use.cpu_s / threads_;
      if (in_regions_s > spin_s / 2) continue;
      add(spin_s, {.kind = "locks",
                   .action = "Hold locks for less time, or use fewer",
                   .evidence = fmt::format(
                       "Threads spin for locks and critical sections for {:.3g} s of their {:.3g} "
                       "s of CPU time. The bottom-up tree shows where.",
                       use.cpu_s, metric("cpu_s")),
                   .advice = lock_advice});
    }
  }

  void advise_on_atomics() {
    if (threads_per_rank_ < 2) return;
    for (const AtomicRow& row : tables_.rows<AtomicRow>(run_)) {
      const double seconds = row.time_s / threads_;
      add(seconds,
          {.kind = "locks",
           .subject = row.module + ' ' + row.function + " atomics",
           .action = "Update shared variables atomically less often",
           .place = row.place,
           .evidence =
               fmt::format("{} is spent in atomic instructions.", time_.share_text(seconds / time_.whole_s)),
           .advice = "Let each thread gather its own result and combine them once, as a reduction does."});
    }
  }

  /// Threads other than OpenMP's that have ended, have not begun, or wait for the others to finish.
  void advise_on_idle_threads() {
    const double idle_s = wall_s("idle") + waiting_for_work_s_;
    if (threads_per_rank_ < 2 || idle_s < 0.05 * time_.whole_s) return;
    // The cause is the code on which one thread spends most beyond the mean.
    std::map<std::string, std::pair<LoopRow, double>> by_function;
    for (const LoopRow& loop : tables_.rows<LoopRow>(run_)) {
      if (loop.category != "binary" && loop.category != "libraries") continue;
      by_function.try_emplace(loop.function, loop, 0).first->second.second +=
          or_zero(loop.elapsed_pct / 100 * time_.whole_s - loop.self_s / threads_);
    }
    Finding finding{.kind = "idle_cpus",
                    .action = "Keep all threads busy",
                    .evidence = fmt::format("The mean thread has no work for {:.3g} s of {:.3g} s.", idle_s,
                                            time_.whole_s),
                    .advice = "Split the work evenly, or let the threads take small pieces from a queue."};
    const auto most =
        std::ranges::max_element(by_function, {}, [](const auto& entry) { return entry.second.second; });
    if (most != by_function.end() && most->second.second > idle_s / 4) {
      finding.place = AdvisedLoop{most->second.first}.place();
      finding.evidence +=
          fmt::format(" One thread works here for {:.3g} s longer than the mean.", most->second.second);
    }
    add(idle_s, std::move(finding));
  }

  std::string longest_region() const {
    const auto region = std::ranges::max_element(regions_, {}, &RegionRow::elapsed_s);
    return region == regions_.end() ? "" : place_text(region->region, region->source, region->module);
  }

  double given_cpus() const {
    const auto usage = tables_.first<CpuUsageRow>(run_);
    return usage ? usage->cpus : absent;
  }

  void remark(double share, Finding finding) {
    finding.basis = Basis::measured;
    finding.share_pct = 100 * std::min(share, 1.0);
    finding.is_remark = true;
    findings_.push_back(std::move(finding));
  }

  /// The user may have chosen so few threads, and one run does not tell how well more would do.
  void remark_on_spare_cpus() {
    const double share = metric("region_s") / time_.whole_s;
    if (!(given_cpus() >= 2 * threads_)) return;
    if (!(share >= 0.5)) {
      if (!contains(summary_value(tables_, run_, "experiment_type"), "MPI")) return;
      return remark(
          wall_s("compute") / time_.whole_s,
          {.kind = "idle_cpus",
           .action = "Try more ranks",
           .evidence = fmt::format("The run uses {:.0f} of the job's {:.0f} CPUs.", threads_, given_cpus()),
           .advice = "Start a rank on each core. Analysing both runs together shows what that brings."});
    }
    remark(share,
           {.kind = "idle_cpus",
            .action = "Try more threads",
            .place = longest_region(),
            .evidence = fmt::format("{} is in OpenMP regions, which use {:.0f} of the job's {:.0f} CPUs.",
                                    time_.share_text(std::min(share, 1.0)), threads_, given_cpus()),
            .advice = "Raise OMP_NUM_THREADS. Analysing both runs together shows what that brings."});
  }

  void advise_on_preemption() {
    const double elapsed_s = metric("elapsed_s");
    const double share = wall_s("preempted") / elapsed_s;
    const double cpus = given_cpus();
    if (!(share >= 0.1) || threads_ < 2) return;
    if (!(cpus < threads_)) {
      return remark(
          share,
          {.kind = "preempted",
           .action = "Threads had to wait for a CPU",
           .place = longest_region(),
           .evidence = fmt::format("The mean thread was ready and had no CPU for {:.1f}% of the time. That "
                                   "makes the others wait too, so small waits cannot be judged.",
                                   100 * share),
           .advice = "Check that no two threads are bound to one core, as by OMP_PLACES or taskset, and that "
                     "nothing else runs there. Then record again."});
    }
    Finding finding{
        .kind = "idle_cpus",
        .action = "Give each thread a CPU of its own",
        .place = longest_region(),
        .evidence = fmt::format("{:.0f} threads were bound to {:.0f} CPU{}, and waited for one for {:.1f}% "
                                "of the time.",
                                threads_, cpus, cpus == 1 ? "" : "s", 100 * share),
        .advice =
            "Check the binding: mpirun's --map-by slot:PE=N, srun's --cpus-per-task, taskset and "
            "OMP_PLACES."};
    if (as_real(leading_number(summary_value(tables_, run_, "cores"))) > cpus)
      return add_saving(findings_, std::min(share, 1 - cpus / threads_), std::move(finding));
    // The node has no more to give, and what fewer threads would gain was not measured.
    finding.kind = "resources";
    finding.action = "Run no more threads than there are CPUs";
    finding.advice = "Lower OMP_NUM_THREADS or the number of ranks, or ask for more CPUs.";
    remark(share, std::move(finding));
  }

  const Tables& tables_;
  const std::string& run_;
  double threads_;
  double threads_per_rank_;
  const AdvisedTime& time_;
  std::vector<RegionRow> regions_;
  std::vector<WallPlaceRow> runtime_places_;
  std::vector<WallPlaceRow> lock_places_;
  std::map<std::string, Forks> forks_;
  double waiting_for_work_s_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> thread_findings(const Tables& tables, const RunRow& run, const AdvisedTime& time) {
  return ThreadAdvisor(tables, run, time).findings();
}

}  // namespace headroom
