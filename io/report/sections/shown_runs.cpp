#include "io/report/sections/shown_runs.hpp"

#include <algorithm>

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

std::string run_label(const RunRow& run) { return run.run + " " + shortened(run.name, 28); }

Text run_heading(const RunRow& run) { return heading(run.run, run.name); }

Text run_cell(const RunRow& run) { return {.text = run_label(run), .link = run.run + "/"}; }

}  // namespace headroom::report
