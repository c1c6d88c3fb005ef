#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <ranges>

#include "analysis/calls/own_code.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/model/events.hpp"
#include "analysis/mpi/preempted_gaps.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/findings.hpp"

namespace headroom {
namespace {

constexpr double small_message_bytes = 4096;

/// Such a delay is time that the late rank spends communicating.
bool is_in_mpi(const DelayRow& delay) { return delay.function.starts_with("MPI_"); }
bool is_preemption(const DelayRow& delay) { return delay.function == preempted_name; }
bool is_unnamed(const DelayRow& delay) { return delay.function.starts_with("[before "); }

std::string label_of(const MpiSiteRow& site) {
  return MpiSite{site.call, site.function, site.source}.label();
}

/// Times are those of the mean rank. All its threads wait while one does.
class MpiAdvisor {
 public:
  MpiAdvisor(const Tables& tables, const RunRow& run, double whole_s)
      : tables_(tables),
        run_(run.run),
        ranks_(as_real(run.ranks)),
        whole_s_(whole_s),
        sites_(tables.rows<MpiSiteRow>(run_)),
        delays_(tables.rows<DelayRow>(run_)) {
    // Where several threads of a rank call MPI, each counts as one.
    if (sites_.front().mean_s > 0)
      ranks_ = std::max(ranks_, std::round(sites_.front().time_s / sites_.front().mean_s));
    for (const MpiSiteRow& site : sites_) wait_s_ += site.wait_s / ranks_;
    imbalance_s_ = wait_s_;
    for (const DelayRow& delay : delays_) {
      if (is_in_mpi(delay)) imbalance_s_ = std::fdim(imbalance_s_, delay.cost_s / ranks_);
    }
    std::erase_if(delays_, is_in_mpi);
    set_preemption_apart();
  }

  std::vector<Finding> findings() && {
    if (ranks_ > 1) {
      advise_on_imbalance();
      advise_on_communication();
      remark_on_preemption();
    }
    // The wall time counts MPI-IO as I/O, and has its own findings on that.
    if (tables_.count<WallTimeRow>(run_) == 0) advise_on_files();
    return std::move(findings_);
  }

 private:
  void add(double saved_s, Finding finding) { add_saving(findings_, saved_s / whole_s_, std::move(finding)); }

  /// The samples tell only roughly when a rank was preempted, so some of that waiting is left on functions.
  /// One that costs no more than this could is named only if its CPU time differs between the ranks.
  void set_preemption_apart() {
    const auto row = std::ranges::find_if(delays_, is_preemption);
    if (row == delays_.end()) return;
    preemption_ = *row;
    delays_.erase(row);
    const double misplaced_s = preemption_.cost_s / 2;
    double doubtful_s = 0;
    std::erase_if(delays_, [&](const DelayRow& delay) {
      const bool is_doubtful = delay.cost_s < misplaced_s && !has_uneven_cpu_time(delay.function);
      if (is_doubtful) doubtful_s += delay.cost_s;
      return is_doubtful;
    });
    preempted_s_ = std::min((preemption_.cost_s + std::min(doubtful_s, misplaced_s)) / ranks_, imbalance_s_);
    imbalance_s_ -= preempted_s_;
  }

  bool has_uneven_cpu_time(const std::string& function) const {
    return std::ranges::any_of(
        tables_.rows_where(run_, &FunctionRow::function, function),
        [](const FunctionRow& row) { return row.rank_max_s - row.rank_min_s > 2 * row.error_s; });
  }

  void remark_on_preemption() {
    constexpr double least_share = 0.03;
    const double seconds = preemption_.cost_s / ranks_;
    if (!(seconds >= least_share * whole_s_)) return;
    findings_.push_back(
        {.kind = "preempted",
         .basis = Basis::measured,
         .action = "Ranks waited for others that had no CPU",
         .evidence =
             fmt::format("The mean rank waits {:.3g} s of {:.3g} s for ranks that were off their CPU. "
                         "Rank {} causes {:.0f}% of that.",
                         seconds, whole_s_, preemption_.worst_rank, preemption_.worst_rank_pct),
         .share_pct = 100 * std::min(seconds / whole_s_, 1.0),
         .advice = "Check that each rank is bound to a core of its own, and that nothing else runs there. "
                   "Then record again.",
         .is_remark = true});
  }

  static std::string name_of(const DelayRow& delay) {
    return is_unnamed(delay) ? "The code " + delay.function.substr(1, delay.function.size() - 2)
                             : delay.function;
  }

  std::string sentence_on(const DelayRow& delay) const {
    const std::string where = delay.waiting_site.empty() ? "" : " in " + delay.waiting_site;
    if (delay.worst_rank_pct >= 60 && delay.excess_s > 0)
      return fmt::format("{} takes {:.3g} s longer on rank {}, and the others wait for it{}.", name_of(delay),
                         delay.excess_s, delay.worst_rank, where);
    return fmt::format(
        "{} takes longer on some ranks than on the others, which wait {:.3g} s for it{}. Rank {} causes "
        "{:.0f}% of that.",
        name_of(delay), delay.cost_s / ranks_, where, delay.worst_rank, delay.worst_rank_pct);
  }

  void advise_on_imbalance() {
    Finding finding{.kind = "rank_imbalance",
                    .action = "Balance the work among the ranks",
                    .advice = "Split this work by its cost, so that every rank needs the same time for it."};
    double named_s = 0;
    for (const DelayRow& delay : delays_) named_s += delay.cost_s / ranks_;
    if (named_s > imbalance_s_ / 2) {
      const DelayRow& worst = delays_.front();
      const auto functions = tables_.rows_where(run_, &FunctionRow::function, worst.function);
      finding.place = functions.empty()
                          ? name_of(worst)
                          : place_text(worst.function, functions.front().source, functions.front().module);
      for (const DelayRow& delay : delays_ | std::views::take(2)) {
        if (delay.cost_s >= worst.cost_s / 4) finding.evidence += sentence_on(delay) + " ";
      }
    } else {
      const MpiSiteRow site = std::ranges::max(sites_, {}, &MpiSiteRow::wait_s);
      finding.place = place_of(site);
      finding.evidence = fmt::format(
          "Ranks reach {} at different times, and the input does not tell which code delays them. ",
          label_of(site));
    }
    finding.evidence += fmt::format(
        "In all, the mean rank waits {:.3g} s of {:.3g} s for the work of others.", imbalance_s_, whole_s_);
    add(imbalance_s_, std::move(finding));
  }

  /// All of a site's time that no rank's work or preemption explains.
  double remaining_s(const MpiSiteRow& site) const {
    return (site.time_s - (wait_s_ > 0 ? site.wait_s * (imbalance_s_ + preempted_s_) / wait_s_ : 0)) / ranks_;
  }

  /// Calls that were merely left out do not count, since those that were kept stand for them.
  double unanalysed_s(const std::vector<MpiSiteRow>& sites) const {
    if (!tables_.rows_where(run_, &DiagnosticRow::code, DiagnosticCode("thinned_mpi_events").text()).empty())
      return 0;
    double in_mpi_s = 0;
    for (const MpiSiteRow& site : sites) in_mpi_s += site.time_s / ranks_;
    return in_mpi_s * (1 - metric_value(tables_, run_, "mpi_analysed_pct") / 100);
  }

  void advise_on_communication() {
    std::vector<MpiSiteRow> sites = sites_;
    std::erase_if(sites, [](const MpiSiteRow& site) {
      const RegionRole role = role_of_mpi_call(site.call);
      return role == RegionRole::start_or_end || role == RegionRole::file_access;
    });
    if (sites.empty()) return;
    double all_s = 0;
    for (const MpiSiteRow& site : sites) all_s += remaining_s(site);
    const MpiSiteRow worst =
        std::ranges::max(sites, {}, [&](const MpiSiteRow& site) { return remaining_s(site); });
    if (const double unknown_s = unanalysed_s(sites); unknown_s > all_s / 4) {
      return add(
          all_s,
          {.kind = "mpi_time",
           .action = "Spend less time in MPI",
           .place = place_of(worst),
           .evidence = fmt::format(
               "The mean rank is in MPI for {:.3g} s of {:.3g} s beyond the known waits, most in {}. For "
               "{:.3g} s of that, the events do not tell waiting for other ranks from communication.",
               all_s, whole_s_, label_of(worst), std::min(unknown_s, all_s))});
    }
    std::string evidence = fmt::format(
        "Apart from waiting for the work of others, the mean rank is in MPI for {:.3g} s of {:.3g} s. {:.3g} "
        "s of that is in {}",
        all_s, whole_s_, remaining_s(worst), label_of(worst));
    const double calls = as_real(worst.calls);
    if (calls > 0) {
      evidence += fmt::format(", which it calls {:.0f} times", calls / ranks_);
      if (as_real(worst.sent_bytes) > 0)
        evidence += fmt::format(" to send {:.0f} bytes each", as_real(worst.sent_bytes) / calls);
    }
    add(all_s,
        {.kind = "communication",
         .action = "Communicate less, or overlap it with work",
         .place = place_of(worst),
         .evidence = evidence + ".",
         .advice =
             as_real(worst.sent_bytes) / calls < small_message_bytes
                 ? "Calls with so little data cost mostly latency. Gather their data into fewer and larger "
                   "calls."
                 : "Send less data, or start the transfer with a non-blocking call and compute meanwhile."});
  }

  void advise_on_files() {
    double all_s = 0;
    const MpiSiteRow* longest = nullptr;
    for (const MpiSiteRow& site : sites_) {
      if (role_of_mpi_call(site.call) != RegionRole::file_access) continue;
      all_s += remaining_s(site);
      if (!longest) longest = &site;
    }
    if (!longest) return;
    add(all_s, {.kind = "io",
                .subject = "MPI-IO",
                .action = "Read and write less through MPI-IO, or in larger pieces",
                .place = place_of(*longest),
                .evidence = fmt::format("The mean rank spends {:.3g} s of {:.3g} s in MPI-IO, most in {}.",
                                        all_s, whole_s_, label_of(*longest))});
  }

  static std::string place_of(const MpiSiteRow& site) {
    return site.function.empty() ? site.call : place_text(site.function, site.source, "");
  }

  const Tables& tables_;
  std::string run_;
  double ranks_;
  double whole_s_;
  std::vector<MpiSiteRow> sites_;
  std::vector<DelayRow> delays_;  ///< in the program's own code
  DelayRow preemption_;           ///< without a cost if there is none
  double wait_s_ = 0;
  double preempted_s_ = 0;  ///< this and the next are parts of the waiting
  double imbalance_s_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

bool has_mpi_waits(const Tables& tables, const std::string& run) {
  const std::optional<MpiSiteRow> site = tables.first<MpiSiteRow>(run);
  return site && !is_absent(site->wait_s) && !is_absent(site->time_s);
}

bool has_named_delay(const Tables& tables, const std::string& run) {
  const std::vector<DelayRow> delays = tables.rows<DelayRow>(run);
  const auto worst = std::ranges::find_if(
      delays, [](const DelayRow& delay) { return !is_in_mpi(delay) && !is_preemption(delay); });
  return worst != delays.end() && !is_unnamed(*worst);
}

double waits_for_preempted_s(const Tables& tables, const std::string& run) {
  const auto rows = tables.rows_where(run, &DelayRow::function, std::string(preempted_name));
  return rows.empty() ? 0 : rows.front().cost_s;
}

std::vector<Finding> mpi_findings(const Tables& tables, const RunRow& run, double whole_s) {
  return MpiAdvisor(tables, run, whole_s).findings();
}

}  // namespace headroom
