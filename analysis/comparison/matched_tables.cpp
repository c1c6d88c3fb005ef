#include "analysis/comparison/matched_tables.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <numeric>

#include "analysis/calls/rows.hpp"
#include "analysis/comparison/matching.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/runs/results.hpp"
#include "analysis/runs/rows.hpp"

namespace headroom {
namespace {

template <class Row>
RowsOfRuns<Row> rows_by_run(const Tables& tables) {
  RowsOfRuns<Row> rows;
  for (const RunRow& run : tables.rows<RunRow>()) rows.push_back(tables.rows<Row>(run.run));
  return rows;
}

/// Matches x runs; 0 where a run has no value.
template <class Row>
Eigen::ArrayXXd sums_of(const std::vector<Match<Row>>& matches, std::size_t run_count, double Row::* column) {
  const Eigen::ArrayXXd sums = Eigen::ArrayXXd::NullaryExpr(
      static_cast<Eigen::Index>(matches.size()), static_cast<Eigen::Index>(run_count),
      [&](Eigen::Index match, Eigen::Index run) {
        return matches[static_cast<std::size_t>(match)].sum(static_cast<std::size_t>(run), column);
      });
  return sums.isNaN().select(0, sums);
}

/// Calls `add(number, run, match)` for each match, hottest first, and each run that has it.
template <class Row>
void for_each_matched(const std::vector<Match<Row>>& matches, double Row::* share_column, const auto& add) {
  if (matches.empty()) return;
  const std::size_t run_count = matches.front().rows_of_run.size();
  const Eigen::ArrayXd largest = sums_of(matches, run_count, share_column).rowwise().maxCoeff();
  std::vector<Eigen::Index> order(matches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Eigen::Index match) { return largest[match]; });
  for (std::size_t number = 0; number < order.size(); ++number) {
    const Match<Row>& match = matches[static_cast<std::size_t>(order[number])];
    for (std::size_t run = 0; run < run_count; ++run) {
      if (!match.rows_of_run[run].empty()) add(number, run, match);
    }
  }
}

/// Of the whole source loop: its machine loops' times, each divided by its own speedup.
double combined_speedup(const std::vector<LoopRow>& loops, double LoopRow::* column) {
  double before = 0;
  double after = 0;
  bool is_known = false;
  for (const LoopRow& loop : loops) {
    const double speedup = loop.*column;
    is_known = is_known || !is_absent(speedup);
    before += loop.coverage_pct;
    after += loop.coverage_pct / (is_absent(speedup) ? 1 : speedup);
  }
  return is_known && after > 0 ? before / after : absent;
}

Table matched_functions(const Tables& runs) {
  std::vector<MatchedFunctionRow> rows;
  const auto add = [&](std::size_t number, std::size_t run, const Match<FunctionRow>& match) {
    const FunctionRow& row = match.rows_of_run[run].front();
    double total_pct = absent;  // clones call each other, so their totals do not add up
    for (const FunctionRow& clone : match.rows_of_run[run]) total_pct = std::fmax(total_pct, clone.total_pct);
    rows.push_back({.match = number,
                    .run = run_id(run),
                    .module = row.module,
                    .function = without_clone_suffixes(row.function),
                    .source = row.source,
                    .samples = std::llround(match.sum(run, &FunctionRow::samples)),
                    .self_s = match.sum(run, &FunctionRow::self_s),
                    .self_pct = match.sum(run, &FunctionRow::self_pct),
                    .total_pct = total_pct,
                    .qualifier = match.is_one_function(run) ? row.qualifier : ""});
  };
  for_each_matched(match_functions(rows_by_run<FunctionRow>(runs)), &FunctionRow::self_pct, add);
  return rows;
}

Table matched_loops(const Tables& runs) {
  std::vector<MatchedLoopRow> rows;
  const auto add = [&](std::size_t number, std::size_t run, const Match<LoopRow>& match) {
    const std::vector<LoopRow>& loops = match.rows_of_run[run];
    const LoopRow& row = loops.front();
    rows.push_back({.match = number,
                    .run = run_id(run),
                    .module = row.module,
                    .function = row.function,
                    .source = row.source,
                    .start = row.start,
                    .machine_loops = loops.size(),
                    .samples = std::llround(match.sum(run, &LoopRow::samples)),
                    .self_s = match.sum(run, &LoopRow::self_s),
                    .coverage_pct = match.sum(run, &LoopRow::coverage_pct),
                    .callee_pct = match.sum(run, &LoopRow::callee_pct),
                    .vector_pct = match.mean(run, &LoopRow::vector_pct),
                    .speedup_full_vector = combined_speedup(loops, &LoopRow::speedup_full_vector),
                    .speedup_expected = combined_speedup(loops, &LoopRow::speedup_expected)});
  };
  for_each_matched(match_loops(rows_by_run<LoopRow>(runs)), &LoopRow::coverage_pct, add);
  return rows;
}

}  // namespace

Tables matched_tables(const Tables& runs) {
  Tables tables;
  tables.add(matched_functions(runs));
  tables.add(matched_loops(runs));
  return tables;
}

}  // namespace headroom
