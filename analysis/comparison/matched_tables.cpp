#include "analysis/comparison/matched_tables.hpp"

#include <Eigen/Core>
#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <ranges>
#include <set>

#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "analysis/comparison/matching.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/model/sampled_state.hpp"
#include "analysis/mpi/rows.hpp"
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

struct SampledTime {
  double seconds = 0;
  double samples = 0;
  double variance = 0;

  /// Without a standard error, the samples are taken to have equal periods.
  void add(double more_s, double more_samples, double error_s) {
    seconds += more_s;
    samples += more_samples;
    variance += error_s * error_s;
  }
  double variance_or_estimate() const {
    return variance > 0 ? variance : samples > 0 ? seconds * seconds / samples : 0;
  }
};

/// In r0, and in the other run.
struct TimePair {
  std::string module;
  std::string function;
  std::string callers;
  std::array<SampledTime, 2> times;

  double change_s() const { return times[1].seconds - times[0].seconds; }
};

using RunPair = std::array<std::string, 2>;

std::vector<TimePair> function_pairs(const std::vector<Match<FunctionRow>>& matches) {
  std::vector<TimePair> pairs;
  for (const Match<FunctionRow>& match : matches) {
    TimePair& pair = pairs.emplace_back(match.representative().module, match.function_name());
    for (std::size_t side = 0; side < 2; ++side) {
      for (const FunctionRow& row : match.rows_of_run[side])
        pair.times[side].add(row.self_s, as_real(row.samples), row.error_s);
    }
  }
  return pairs;
}

/// For each side, from a frame's module and name to a name that is the same on both.
using CommonNames = std::array<std::map<std::pair<std::string, std::string>, std::string>, 2>;

/// Where one side's tree has namesakes in one frame, the other's count as one too.
CommonNames common_names(const std::vector<Match<FunctionRow>>& matches) {
  CommonNames names;
  std::set<std::string> merged;
  const auto for_each_row = [&](const auto& visit) {
    for (const Match<FunctionRow>& match : matches) {
      const std::string common = match.function_name();
      for (std::size_t side = 0; side < 2; ++side) {
        for (const FunctionRow& row : match.rows_of_run[side]) {
          const std::string& name = row.function;
          visit(names[side][{row.module, qualified_name(name, row.qualifier)}], common,
                without_clone_suffixes(name));
        }
      }
    }
  };
  for_each_row([&](std::string& known, const std::string& common, const std::string& plain) {
    if (!known.empty() && known != common) merged.insert(plain);
    known = common;
  });
  for_each_row([&](std::string& known, const std::string&, const std::string& plain) {
    if (merged.contains(plain)) known = plain;
  });
  return names;
}

/// Loops and inlined functions count as their host, since they come and go with the compiler's choices.
std::vector<TimePair> path_pairs(const Tables& tables, const RunPair& runs, const CommonNames& names) {
  std::map<std::pair<std::string, std::string>, TimePair> by_path;
  for (std::size_t side = 0; side < 2; ++side) {
    std::vector<TimePair*> pair_of_node;
    for (const TopDownRow& node : tables.rows<TopDownRow>(runs[side])) {
      TimePair* pair = node.parent < 0 ? nullptr : pair_of_node.at(static_cast<std::size_t>(node.parent));
      if (!pair || node.kind == "function") {
        const std::string callers = !pair                   ? ""
                                    : pair->callers.empty() ? pair->function
                                                            : pair->function + " <- " + pair->callers;
        const auto common = names[side].find({node.module, node.function});
        const std::string function =
            common != names[side].end() ? common->second : without_clone_suffixes(node.function);
        pair = &by_path.try_emplace({callers, function}, node.module, function, callers).first->second;
      }
      pair->times[side].add(node.self_s, node.stack_samples, node.self_s == 0 ? 0 : node.error_s);
      pair_of_node.push_back(pair);
    }
  }
  std::vector<TimePair> pairs;
  pairs.reserve(by_path.size());
  for (auto& [path, pair] : by_path) pairs.push_back(std::move(pair));
  return pairs;
}

void add_differences(const std::string& run, std::string_view kind, std::vector<TimePair> pairs,
                     std::vector<DifferenceRow>& rows) {
  std::array<SampledTime, 2> all;
  for (const TimePair& pair : pairs) {
    for (std::size_t side = 0; side < 2; ++side)
      all[side].add(pair.times[side].seconds, pair.times[side].samples, 0);
  }
  const bool both_have_seconds = all[0].seconds > 0 && all[1].seconds > 0;
  if (!both_have_seconds) return;
  std::erase_if(
      pairs, [](const TimePair& pair) { return pair.times[0].seconds == 0 && pair.times[1].seconds == 0; });
  std::ranges::stable_sort(pairs, std::greater{},
                           [](const TimePair& pair) { return std::abs(pair.change_s()); });
  for (const TimePair& pair : pairs | std::views::take(500)) {
    // Having no sample is as uncertain as having one.
    const auto variance = [&](std::size_t side) {
      const double period_s = all[side].seconds / all[side].samples;
      return std::max(pair.times[side].variance_or_estimate(), period_s * period_s);
    };
    const bool has_counts = all[0].samples > 0 && all[1].samples > 0;  // exported reports have none
    const double margin_s = has_counts ? 3 * std::sqrt(variance(0) + variance(1)) : absent;
    const char* verdict = is_absent(margin_s)           ? ""
                          : pair.change_s() > margin_s  ? "more"
                          : pair.change_s() < -margin_s ? "less"
                                                        : "noise";
    rows.push_back({.run = run,
                    .kind = std::string(kind),
                    .module = pair.module,
                    .function = pair.function,
                    .reference_s = pair.times[0].seconds,
                    .self_s = pair.times[1].seconds,
                    .change_s = pair.change_s(),
                    .margin_s = margin_s,
                    .change = verdict,
                    .callers = pair.callers});
  }
}

}  // namespace

Tables matched_tables(const Tables& runs) {
  Tables tables;
  tables.add(matched_functions(runs));
  tables.add(matched_loops(runs));
  return tables;
}

Table differences_table(const Tables& runs) {
  std::vector<DifferenceRow> differences;
  const std::vector<RunRow> rows = runs.rows<RunRow>();
  // Samples that are missing would pass for time that was saved.
  const auto has = [&](const std::string& run, DiagnosticCode code) {
    return !runs.rows_where(run, &DiagnosticRow::code, code.text()).empty();
  };
  const auto is_whole = [&](const std::string& run) {
    return std::ranges::none_of(
               std::to_array<DiagnosticCode>({"missing_ranks", "cut_short", "data_limit", "throttled",
                                              "partial_factors", "function_not_seen", "unseen_phase_time"}),
               [&](DiagnosticCode code) { return has(run, code); }) &&
           has(run, "exit_status") == has(rows.front().run, "exit_status") &&
           summary_value(runs, run, "filter") == summary_value(runs, rows.front().run, "filter");
  };
  const auto samples_kernel = [&](const std::string& run) {
    return !is_absent(runs.first<FunctionRow>(run).value_or(FunctionRow{}).kernel_s);
  };
  const auto stack_setting = [&](const std::string& run) {
    const std::string source = summary_value(runs, run, "call_stacks");
    return source.substr(0, source.find(',')) + summary_value(runs, run, "attribution");
  };
  for (const RunRow& row : rows | std::views::drop(1)) {
    const RunPair pair{rows.front().run, row.run};
    if (!is_whole(pair[0]) || !is_whole(pair[1])) continue;
    // In a trace, a function's own time includes its callees that are not instrumented.
    if ((runs.count<TraceThreadRow>(pair[0]) > 0) != (runs.count<TraceThreadRow>(pair[1]) > 0)) continue;
    const std::vector<Match<FunctionRow>> matches =
        match_functions({runs.rows<FunctionRow>(pair[0]), runs.rows<FunctionRow>(pair[1])});
    // Kernel time that only one of them has sampled would pass for a change.
    const bool agree_on_kernel = samples_kernel(pair[0]) == samples_kernel(pair[1]);
    std::vector<TimePair> functions = function_pairs(matches);
    std::erase_if(functions, [&](const TimePair& function) {
      return !agree_on_kernel && is_in_kernel(state_of_module(function.module));
    });
    add_differences(pair[1], "function", std::move(functions), differences);
    // Stacks that were found or trimmed in different ways differ although the program does not.
    if (agree_on_kernel && stack_setting(pair[0]) == stack_setting(pair[1]))
      add_differences(pair[1], "path", path_pairs(runs, pair, common_names(matches)), differences);
  }
  return differences;
}

}  // namespace headroom
