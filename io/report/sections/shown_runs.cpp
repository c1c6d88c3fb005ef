#include "io/report/sections/shown_runs.hpp"

#include <algorithm>

#include "analysis/calls/rows.hpp"
#include "analysis/estimates/rows.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/rows.hpp"
#include "analysis/runs/shown_names.hpp"
#include "analysis/threads/rows.hpp"
#include "analysis/verdict/limit.hpp"
#include "io/report/render/escape.hpp"

namespace headroom::report {
namespace {

/// Those of `kept`, and evenly spaced others up to `most` in all, or the first and the last at least.
std::vector<RunRow> thinned(std::vector<RunRow> runs, std::set<std::string> kept, std::size_t most) {
  std::vector<RunRow> others = runs;
  const std::size_t taken = std::erase_if(others, [&](const RunRow& run) { return kept.contains(run.run); });
  for (const RunRow& run : evenly_spaced(others, std::max(most, taken + 2) - taken)) kept.insert(run.run);
  std::erase_if(runs, [&](const RunRow& run) { return !kept.contains(run.run); });
  return runs;
}

}  // namespace

std::vector<RunRow> shown_runs(const Tables& tables, const Table& table, std::size_t most) {
  const Texts& run_of_row = table.texts(run_column_name);
  const std::set<std::string_view> present(run_of_row.begin(), run_of_row.end());
  std::vector<RunRow> runs = tables.rows<RunRow>();
  std::erase_if(runs, [&](const RunRow& run) { return !present.contains(run.run); });
  return thinned(std::move(runs), {advised_run(tables)}, most);
}

RunSelection::RunSelection(const Tables& tables, const Texts& wanted) {
  constexpr std::size_t most_detailed = 6;
  const std::string advised = advised_run(tables);
  first = wanted.empty() ? advised : wanted.front();
  std::set<std::string> kept(wanted.begin(), wanted.end());
  kept.insert(advised);
  choosable = thinned(tables.rows<RunRow>(), kept, most_runs_in_tables);
  for (const RunRow& run : thinned(choosable, kept, most_detailed)) detailed.insert(run.run);
}

std::vector<RunRow> RunSelection::by_priority() const {
  std::vector<RunRow> runs = choosable;
  std::ranges::stable_partition(runs, [&](const RunRow& run) { return run.run == first; });
  return runs;
}

Tables shown_tables(const Tables& tables, const RunSelection& runs) {
  const Texts of_detailed_runs =
      table_names<LineRow, InstructionRow, ListingRow, SourceRow, TopDownRow, BottomUpRow, StackRow,
                  FunctionRankRow, ActivityRow, IntervalRow, MpiPairRow>();
  const Texts of_choosable_runs =
      table_names<FunctionRow, MatchedFunctionRow, HotspotRow, CallRow, DifferenceRow, LoopRow,
                  MatchedLoopRow, LoopEstimateRow, ThreadRow, WallPlaceRow>();
  std::set<std::string> choosable;
  for (const RunRow& run : runs.choosable) choosable.insert(run.run);
  Tables kept;
  for (const auto& [name, table] : tables.by_name()) {
    const bool is_detail = std::ranges::count(of_detailed_runs, name) > 0;
    if (!is_detail && std::ranges::count(of_choosable_runs, name) == 0) {
      kept.add(table);
      continue;
    }
    const Texts& run_of_row = table.texts(run_column_name);
    Indices rows;
    for (std::size_t row = 0; row < run_of_row.size(); ++row) {
      if ((is_detail ? runs.detailed : choosable).contains(run_of_row[row])) rows.push_back(row);
    }
    kept.add(table.select(rows));
  }
  return with_shown_names(std::move(kept));
}

std::string run_label(const RunRow& run) { return run.run + " " + shortened(run.name, 28); }

Text run_heading(const RunRow& run) { return heading(run.run, run.name); }

Text run_cell(const RunRow& run) { return {.text = run_label(run), .link = run.run + "/"}; }

}  // namespace headroom::report
