#include "analysis/hotspots/matched_tables.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <numeric>

#include "analysis/hotspots/matching.hpp"
#include "analysis/model/results.hpp"
#include "analysis/model/source_place.hpp"

namespace headroom {
namespace {

RowsOfRuns rows_by_run(const Tables& tables, std::string_view table) {
  RowsOfRuns rows;
  for (const Row& run : tables.rows("runs")) rows.push_back(tables.rows_of_run(table, run.text("run")));
  return rows;
}

/// Matches x runs; 0 where a run has no value.
Eigen::ArrayXXd sums_of(const std::vector<Match>& matches, std::size_t run_count, std::string_view column) {
  const Eigen::ArrayXXd sums = Eigen::ArrayXXd::NullaryExpr(
      static_cast<Eigen::Index>(matches.size()), static_cast<Eigen::Index>(run_count),
      [&](Eigen::Index match, Eigen::Index run) {
        return matches[static_cast<std::size_t>(match)].sum(static_cast<std::size_t>(run), column);
      });
  return sums.isNaN().select(0, sums);
}

/// Calls `add(number, run, match)` for each match, hottest first, and each run that has it.
void for_each_matched(const std::vector<Match>& matches, std::string_view share_column, const auto& add) {
  if (matches.empty()) return;
  const std::size_t run_count = matches.front().rows_of_run.size();
  const Eigen::ArrayXd largest = sums_of(matches, run_count, share_column).rowwise().maxCoeff();
  std::vector<Eigen::Index> order(matches.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](Eigen::Index match) { return largest[match]; });
  for (std::size_t number = 0; number < order.size(); ++number) {
    const Match& match = matches[static_cast<std::size_t>(order[number])];
    for (std::size_t run = 0; run < run_count; ++run) {
      if (!match.rows_of_run[run].empty()) add(number, run, match);
    }
  }
}

/// Of the whole source loop: its machine loops' times, each divided by its own speedup.
double combined_speedup(const std::vector<Row>& loops, std::string_view column) {
  double before = 0;
  double after = 0;
  bool is_known = false;
  for (const Row& loop : loops) {
    const double speedup = loop.real(column);
    is_known = is_known || !is_absent(speedup);
    before += loop.real("coverage_pct");
    after += loop.real("coverage_pct") / (is_absent(speedup) ? 1 : speedup);
  }
  return is_known && after > 0 ? before / after : absent;
}

Column match_column() {
  return integer_column("match", "", "equal for the rows of one item; 0 is the hottest");
}

Table matched_functions(const Tables& runs) {
  Table table(
      "matched_functions", "Functions side by side; a compiler's clones of one function are summed",
      {match_column(), run_column(), text_column("module", "in this run"),
       text_column("function", "in this run"), text_column("source", "in this run"),
       integer_column("samples", "", "in its own instructions"),
       real_column("self_s", "s", "as in `functions`"), real_column("self_pct", "%", "as in `functions`"),
       real_column("total_pct", "%", "as in `functions`, of the largest clone"), qualifier_column()});
  const auto add = [&](std::size_t number, std::size_t run, const Match& match) {
    const Row& row = match.rows_of_run[run].front();
    double total_pct = absent;  // clones call each other, so their totals do not add up
    for (const Row& clone : match.rows_of_run[run]) total_pct = std::fmax(total_pct, clone.real("total_pct"));
    table.add_row({number, run_id(run), row.text("module"), without_clone_suffixes(row.text("function")),
                   row.text("source"), std::llround(match.sum(run, "samples")), match.sum(run, "self_s"),
                   match.sum(run, "self_pct"), total_pct, match.is_one_function(run) ? row.text("qualifier") : ""});
  };
  for_each_matched(match_functions(rows_by_run(runs, "functions")), "self_pct", add);
  return table;
}

Table matched_loops(const Tables& runs) {
  Table table("matched_loops", "Source loops side by side; the machine loops of one source loop are summed",
              {match_column(), run_column(), text_column("module", "in this run"),
               text_column("function", "in this run"), text_column("source", "in this run"),
               text_column("start", "of its hottest machine loop, as in `loops`"),
               integer_column("machine_loops", "", "how many are summed"),
               integer_column("samples", "", "in their own instructions"),
               real_column("self_s", "s", "as in `loops`"), real_column("coverage_pct", "%", "as in `loops`"),
               real_column("callee_pct", "%", "as in `loops`"),
               real_column("vector_pct", "%", "as in `loops`, weighted by samples"),
               real_column("speedup_full_vector", "x", "upper bound for the source loop"),
               real_column("speedup_expected", "x", "estimate for the source loop")});
  const auto add = [&](std::size_t number, std::size_t run, const Match& match) {
    const std::vector<Row>& loops = match.rows_of_run[run];
    const Row& row = loops.front();
    table.add_row({number, run_id(run), row.text("module"), row.text("function"), row.text("source"),
                   row.text("start"), loops.size(), std::llround(match.sum(run, "samples")),
                   match.sum(run, "self_s"), match.sum(run, "coverage_pct"), match.sum(run, "callee_pct"),
                   match.mean(run, "vector_pct"), combined_speedup(loops, "speedup_full_vector"),
                   combined_speedup(loops, "speedup_expected")});
  };
  for_each_matched(match_loops(rows_by_run(runs, "loops")), "coverage_pct", add);
  return table;
}

}  // namespace

Tables matched_tables(const Tables& runs) {
  Tables tables;
  tables.add(matched_functions(runs));
  tables.add(matched_loops(runs));
  return tables;
}

}  // namespace headroom
