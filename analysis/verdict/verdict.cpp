#include "analysis/verdict/verdict.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "analysis/calls/rows.hpp"
#include "analysis/loops/speedup.hpp"
#include "analysis/runs/metrics.hpp"
#include "analysis/verdict/rows.hpp"

namespace headroom {
namespace {

/// The build-id of the program, under the empty name, and of each library of user code.
std::map<std::string, std::string> builds_of(const Tables& tables, const RunRow& run) {
  std::map<std::string, std::string> builds{{"", summary_value(tables, run.run, "build_id")}};
  for (const FunctionRow& function : tables.rows<FunctionRow>(run.run)) {
    if (function.category == "libraries") builds.try_emplace(function.module, function.build_id);
  }
  return builds;
}

std::vector<RunRow> runs_that_count(const Tables& tables) {
  std::vector<RunRow> runs = tables.rows<RunRow>();
  const auto has_profile = [&](const RunRow& run) { return tables.count<CategoryRow>(run.run) > 0; };
  const auto backwards = std::views::reverse(runs);
  if (const auto last = std::ranges::find_if(backwards, has_profile); last != backwards.end()) {
    const auto newest = builds_of(tables, *last);
    std::erase_if(runs, [&](const RunRow& run) {
      return has_profile(run) && std::ranges::any_of(builds_of(tables, run), [&](const auto& module) {
               return newest.contains(module.first) && newest.at(module.first) != module.second;
             });
    });
  }
  // A run of which only the time is known has nothing to advise on.
  const auto keep_if_any = [&](const auto& accepts) {
    if (std::ranges::any_of(runs, accepts)) std::erase_if(runs, std::not_fn(accepts));
  };
  keep_if_any([&](const RunRow& run) {
    return has_profile(run) || !is_absent(metric_value(tables, run.run, "parallel_efficiency_pct")) ||
           !is_absent(metric_value(tables, run.run, "cpu_idle_pct"));
  });
  keep_if_any([](const RunRow& run) { return run.doubt.empty(); });
  return runs;
}

RunRow advised_run(const Tables& tables, std::vector<RunRow> runs) {
  const auto most_threads = std::ranges::max(runs, {}, &RunRow::threads).threads;
  std::erase_if(runs, [&](const RunRow& run) { return run.threads != most_threads; });
  const auto ranks = std::ranges::min(runs, {}, [&](const RunRow& run) {
                       return std::fmin(metric_value(tables, run.run, "elapsed_s"), HUGE_VAL);
                     }).ranks;
  std::erase_if(runs, [&](const RunRow& run) { return run.ranks != ranks; });
  return runs.back();
}

/// The share of the time that it saves, by which findings are ranked. A remark comes after all gains, unless
/// it is that most of the run cannot be judged.
double rank_of(const Finding& finding) {
  if (finding.is_remark) return finding.share_pct / 100 - 1;
  return is_absent(finding.speedup) ? 1 : 1 - 1 / finding.speedup;
}

void sort_by_rank(std::vector<Finding>& findings) {
  std::ranges::stable_sort(findings, std::greater{}, rank_of);
}

bool is_same_finding(const Finding& one, const Finding& other) {
  return one.kind == other.kind && one.subject == other.subject;
}

/// Says where other runs give a finding under half or over twice its weight.
class OtherRuns {
 public:
  OtherRuns(const std::vector<RunRow>& runs, const RunRow& advised, const Finder& find) {
    // The first and last few stand for a long series.
    constexpr std::size_t most_at_an_end = 6;
    for (std::size_t index = 0; index < runs.size(); ++index) {
      const bool is_at_an_end = index < most_at_an_end || index + most_at_an_end >= runs.size();
      if (!is_at_an_end || runs[index].run == advised.run) continue;
      sort_by_rank(findings_.emplace_back(runs[index].run, find(runs[index], false)).second);
    }
  }

  std::string on(const Finding& finding) const {
    if (finding.is_remark || finding.kind == "scaling" || finding.kind == "resources") return {};
    const double own = rank_of(finding);
    std::string text;
    for (double largest = 0; const auto& [run, findings] : findings_) {
      const double other = saving_among(findings, finding);
      const double difference = std::abs(other - own);
      if (difference < std::max({least_difference, std::max(own, other) / 2, largest})) continue;
      largest = difference;
      text = other == 0  ? fmt::format("In {} it does not matter.", run)
             : other < 1 ? fmt::format("In {} it is worth {:.2f}x.", run, speedup_by_saving(other))
                         : fmt::format("In {} it is all that matters.", run);
    }
    return text;
  }

  /// Names the largest finding that comes first in another run, and is missing from `own`.
  std::string beyond(const std::vector<Finding>& own) const {
    std::string text;
    for (double largest = 2 * least_difference; const auto& [run, findings] : findings_) {
      if (findings.empty() || rank_of(findings.front()) < largest || saving_among(own, findings.front()) > 0)
        continue;
      largest = rank_of(findings.front());
      text = fmt::format("In {}, something else comes first: \"{}\". Analyse that run alone to see it.", run,
                         findings.front().action);
    }
    return text;
  }

 private:
  static constexpr double least_difference = 0.05;

  static double saving_among(const std::vector<Finding>& findings, const Finding& wanted) {
    const auto found = std::ranges::find_if(
        findings, [&](const Finding& finding) { return is_same_finding(finding, wanted); });
    return found == findings.end() ? 0 : std::max(rank_of(*found), 0.0);
  }

  std::vector<std::pair<std::string, std::vector<Finding>>> findings_;  ///< by run
};

}  // namespace

Table verdict_table(const Tables& tables, const Finder& find) {
  constexpr std::size_t most_findings = 8;
  constexpr int most_of_one_kind = 3;
  std::vector<VerdictRow> rows;
  const std::vector<RunRow> runs = runs_that_count(tables);
  if (runs.empty()) return rows;
  const RunRow run = advised_run(tables, runs);
  std::vector<Finding> findings = find(run, true);
  sort_by_rank(findings);
  const OtherRuns others(runs, run, find);
  std::set<std::pair<std::string, std::string>> listed;
  std::map<std::string, int> count_of_kind;
  for (const Finding& finding : findings) {
    if (rows.size() == most_findings) break;
    if (!listed.emplace(finding.kind, finding.subject).second ||
        ++count_of_kind[finding.kind] > most_of_one_kind)
      continue;
    rows.push_back({.run = run.run,
                    .kind = finding.kind,
                    .speedup = finding.speedup,
                    .basis = std::string(name_of(finding.basis)),
                    .action = finding.action,
                    .place = finding.place,
                    .evidence = finding.evidence,
                    .loop_match = finding.loop_match,
                    .share_pct = is_absent(finding.share_pct) ? 100 * rank_of(finding) : finding.share_pct,
                    .advice = finding.advice,
                    .flags = finding.flags,
                    .flags_speedup = finding.flags_speedup,
                    .other_runs = others.on(finding)});
  }
  if (const std::string beyond = others.beyond(findings); !beyond.empty() && !rows.empty())
    rows.front().other_runs += (rows.front().other_runs.empty() ? "" : " ") + beyond;
  return rows;
}

}  // namespace headroom
