#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/calls/rows.hpp"
#include "analysis/estimates/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/loops/speedup.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/verdict/findings.hpp"

namespace headroom {
namespace {

constexpr double smallest_loop_saving = 0.01;
constexpr double hot_loop_share = 0.1;

std::pair<std::string, std::string> loop_key(const auto& row) { return {row.module, row.start}; }

template <class Row>
auto rows_by_loop(const std::vector<Row>& rows) {
  std::map<std::pair<std::string, std::string>, Row> by_loop;
  for (const Row& row : rows) by_loop.emplace(loop_key(row), row);
  return by_loop;
}

/// What stands in the way of vectorising a loop, as far as its instructions show.
std::string obstacles_of(const LoopRow& loop) {
  Texts obstacles;
  if (loop.level == "outermost" || loop.level == "inbetween") obstacles.emplace_back("inner loops");
  if (as_real(loop.calls) > 0) obstacles.emplace_back("calls");
  if (loop.paths > 1) obstacles.emplace_back("branches");
  if (loop.streams_indirect > 0) obstacles.emplace_back("indirect accesses");
  if (loop.streams_constant + loop.streams_unknown > 0) obstacles.emplace_back("strided accesses");
  return obstacles.empty() ? "" : fmt::format(" It has {}.", fmt::join(obstacles, ", "));
}

std::string vectorising_action(const MatchedLoopRow& matched) {
  return matched.vector_pct >= 80 ? "Use wider vectors in this loop" : "Vectorise this loop";
}

class LoopAdvisor {
 public:
  LoopAdvisor(const Tables& tables, const std::string& run, const AdvisedTime& time)
      : tables_(tables), run_(run), time_(time) {}

  std::vector<Finding> advise() && {
    const auto loops = rows_by_loop(tables_.rows<LoopRow>(run_));
    const auto estimates = rows_by_loop(tables_.rows<LoopEstimateRow>(run_));
    for (const MatchedLoopRow& matched : tables_.rows<MatchedLoopRow>(run_)) {
      const LoopRow& loop = loops.at(loop_key(matched));
      const Finding about{.run = run_,
                          .subject = std::to_string(matched.match),
                          .place = place_text(loop.function, loop.source, loop.module),
                          .loop_match = as_real(matched.match)};
      const auto estimate = estimates.find(loop_key(matched));
      const bool is_estimated = estimate != estimates.end();
      is_estimated ? advise_by_estimate(matched, loop, estimate->second, about)
                   : advise_by_bound(matched, loop, about);
      if (!is_estimated || !estimate->second.obstacle.empty()) advise_on_math_calls(matched, loop, about);
    }
    return std::move(findings_);
  }

 private:
  void add(double share, double saved_share, Finding finding, double smallest_saving = smallest_loop_saving) {
    if (!(saved_share >= smallest_saving)) return;
    finding.speedup = speedup_by_saving(saved_share);
    finding.share_pct = 100 * share;
    findings_.push_back(std::move(finding));
  }

  /// `pct` is of the sampled time. The run's elapsed time counts where it is sound: that has the time spent
  /// blocked too, and a serial loop's time only once, however many threads spin meanwhile.
  double run_share(double pct, const LoopRow& loop) const {
    const double factor = loop.elapsed_pct / loop.coverage_pct;
    return std::min(std::fmax(std::isfinite(factor) ? factor * pct / 100 : 0, pct / time_.whole_pct), 1.0);
  }

  /// `loop` and `estimate` are of the source loop's hottest machine loop.
  void advise_by_estimate(const MatchedLoopRow& matched, const LoopRow& loop, const LoopEstimateRow& estimate,
                          Finding finding) {
    const double share = run_share(matched.coverage_pct + estimate.affected_pct - loop.coverage_pct, loop);
    const double speedup = matched.speedup_expected;
    const bool can_vectorise = estimate.obstacle.empty();
    const bool is_worthwhile = speedup >= worthwhile_speedup;
    if (!is_worthwhile && share < hot_loop_share) return;
    finding.basis = Basis::predicted;
    finding.kind = !is_worthwhile ? "leave" : can_vectorise ? "vectorise" : "rebuild";
    finding.action = !is_worthwhile  ? "Vectorising this loop is not worth the work"
                     : can_vectorise ? vectorising_action(matched)
                                     : "Rebuild this loop for the processor";
    finding.evidence =
        fmt::format("It takes {}, and would run about {:.1f} times as fast ({:.1f} to {:.1f}).",
                    time_.share_text(share), loop.speedup_expected, loop.speedup_low, loop.speedup_high);
    for (const std::string& sentence : {estimate.explanation, estimate.suggestion, estimate.caveats}) {
      if (!sentence.empty()) finding.evidence += ' ' + sentence;
    }
    add(share, share_saved(share, speedup), finding, is_worthwhile ? smallest_loop_saving : 0);
  }

  void advise_by_bound(const MatchedLoopRow& matched, const LoopRow& loop, Finding finding) {
    if (is_absent(loop.vector_efficiency_pct) || !has_bounds_) return;
    const double share = run_share(matched.coverage_pct, loop);
    const double speedup = matched.speedup_full_vector;
    finding.kind = "vectorise";
    finding.action = vectorising_action(matched);
    finding.evidence = fmt::format(
        "It takes {}; {:.0f}% of its instructions are packed, and they fill {:.0f}% of the vector width. At "
        "full width and with its data in L1, it would run {:.1f} times as fast.{}",
        time_.share_text(share), matched.vector_pct, loop.vector_efficiency_pct, speedup, obstacles_of(loop));
    add(share, share_saved(share, speedup), finding);
  }

  void advise_on_math_calls(const MatchedLoopRow& matched, const LoopRow& loop, Finding finding) {
    const bool is_innermost = loop.level == "single" || loop.level == "innermost";
    if (!is_innermost || loop.hottest_callee_category != "math" || loop.category == "math") return;
    double callee_pct = 0;
    for (const CategoryRow& category : tables_.rows<CategoryRow>(run_)) {
      if (category.category == "math") callee_pct = std::min(matched.callee_pct, category.coverage_pct);
    }
    const double share = run_share(callee_pct, loop);
    finding.kind = "math_calls";
    finding.action = "Make this loop's calls to the math library fewer or cheaper";
    finding.evidence = fmt::format("{} is in the functions that it calls, most of it in {}.",
                                   time_.share_text(share), loop.hottest_callee);
    add(share, share, finding);
  }

  const Tables& tables_;
  const std::string& run_;
  const AdvisedTime& time_;
  bool has_bounds_ = !is_absent(metric_value(tables_, run_, "speedup_full_vector"));
  std::vector<Finding> findings_;
};

}  // namespace

std::string place_text(const std::string& function, const std::string& source, const std::string& module) {
  const std::string& where = source.empty() ? module : source;
  return where.empty() ? function : fmt::format("{}, {}", function, where);
}

std::vector<Finding> loop_findings(const Tables& tables, const std::string& run, const AdvisedTime& time) {
  return LoopAdvisor(tables, run, time).advise();
}

}  // namespace headroom
