#include "pipeline/cli/try_results.hpp"

#include <algorithm>

#include "analysis/base/schema.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/runs/secrets.hpp"
#include "analysis/tryout/loop_gains.hpp"
#include "io/output/output.hpp"
#include "io/store/store.hpp"
#include "io/text/screen_text.hpp"
#include "io/text/table_layout.hpp"
#include "io/text/terminal.hpp"
#include "jobs/tryout/builds.hpp"
#include "pipeline/parallel/analyse_runs.hpp"

namespace headroom {
namespace {

struct SetLine {
  std::string set, time_s, measured, interval, estimate, result, adds;
  static const Schema schema;
};
const Schema SetLine::schema = schema_of<SetLine>(
    "sets", "", column<&SetLine::set>(""), column<&SetLine::time_s>(""), column<&SetLine::measured>(""),
    column<&SetLine::interval>(""), column<&SetLine::estimate>(""), column<&SetLine::result>(""),
    column<&SetLine::adds>(""));

struct LoopLine {
  std::string loop, share, measured, interval, estimate, compiler;
  static const Schema schema;
};
const Schema LoopLine::schema = schema_of<LoopLine>(
    "loops", "", column<&LoopLine::loop>(""), column<&LoopLine::share>(""), column<&LoopLine::measured>(""),
    column<&LoopLine::interval>(""), column<&LoopLine::estimate>(""), column<&LoopLine::compiler>(""));

std::string factor_text(double speedup) { return is_absent(speedup) ? "" : fmt::format("{:.2f}x", speedup); }

std::string text_of_sets(const std::vector<FlagSetRow>& sets) {
  std::vector<SetLine> lines;
  std::string notes;
  for (const FlagSetRow& set : sets) {
    lines.push_back({set.set, readable_number(set.time_s), factor_text(set.speedup),
                     range_text(set.speedup_low, set.speedup_high), factor_text(set.speedup_expected),
                     set.result_text(), set.flags});
    if (!set.note.empty())
      notes +=
          printable(fmt::format("{}: {}{}", set.set, set.note, set.log.empty() ? "" : "; see " + set.log)) +
          '\n';
  }
  return whole_table(lines) + (notes.empty() ? "" : '\n' + notes);
}

std::string text_of_loops(const Tables& results, const FlagSetRow& set) {
  constexpr std::size_t most_loops = 5;
  std::vector<LoopLine> lines;
  for (const FlagLoopRow& loop : results.rows_where(&FlagLoopRow::set, set.set)) {
    if (lines.size() == most_loops) break;
    lines.push_back({loop.source, fmt::format("{:.0f}%", loop.share_pct),
                     factor_text(loop.speedup) + (loop.change == "noise" ? " (noise)" : ""),
                     range_text(loop.speedup_low, loop.speedup_high), factor_text(loop.speedup_expected),
                     loop.remark.substr(0, loop.remark.find("; "))});
  }
  if (lines.empty()) return {};
  return fmt::format("\nThe hottest loops with {}:\n{}", set.set, whole_table(lines));
}

}  // namespace

Tables write_try_results(const jobs::Tryout& tryout, const Tables& survey, std::vector<FlagSetRow> sets,
                         std::vector<FlagRunRow> runs) {
  const Tables analysis = read_store(
      tryout.runs_store(), table_names<RunRow, SummaryRow, MetricRow, LoopRow, CompileOptionsRow>());
  tryout::TriedSets tried(std::move(sets), std::move(runs), analysis);
  if (!tried.counted_runs.contains(flag_set_name(0))) {
    throw InputError(
        "the runs with the present flags have no elapsed time, so there is nothing to compare; see {}",
        tryout.runs_store().replace_extension(".html").string());
  }
  tryout::RemarksOfSets remarks;
  for (const auto& [set, ids] : tried.counted_runs) remarks[set] = jobs::remarks_of(tryout, set);
  Tables gains;
  gains.add(tryout::loop_gains(tried, analysis, survey, remarks));
  for (FlagSetRow& set : tried.sets) {
    set.flags = masked_line(set.flags);
    set.all_flags = masked_line(set.all_flags);
  }
  gains.add(tried.sets);
  gains.add(tried.runs);

  const AnalysisOptions options;
  Importers importers(options);
  const std::vector<RunInput> stored = importers.discover({tryout.runs_store().string()});
  std::vector<RunInput> shown;
  for (const FlagSetRow& set : tried.sets) {
    if (set.is_base() || set.is_best != 0)
      shown.push_back(*std::ranges::find(stored, tried.typical_run(set.set), &RunInput::member));
  }
  const Ranks alone;
  Results results(alone, shown, importers, options);
  compare_runs(results.tables(), options);
  print_diagnostics(results.tables().rows<DiagnosticRow>());
  results.tables().add(gains);
  const Results::Files files = results.render();
  write_outputs({{{tryout.layout().store(), OutputKind::store}, files.store},
                 {{tryout.layout().report(), OutputKind::report}, files.report}});
  return gains;
}

void print_try_summary(const Tables& results, TableFormat format) {
  if (format != TableFormat::text) return print_result(format_table(results.at<FlagSetRow>(), format));
  const std::vector<FlagSetRow> sets = results.rows<FlagSetRow>();
  const FlagSetRow& shown = set_to_show(sets);
  std::string text = text_of_sets(sets) + text_of_loops(results, shown);
  const auto has_estimate = [](const FlagSetRow& set) {
    return !is_absent(set.speedup + set.speedup_expected);
  };
  if (const auto estimated = std::ranges::find_if(sets, has_estimate);
      estimated != sets.end() && !has_estimate(shown))
    text += text_of_loops(results, *estimated);
  print_result(fitted_lines(text + '\n' + printable(conclusion_of(sets)) + '\n'));
}

}  // namespace headroom
