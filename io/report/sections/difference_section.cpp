#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/calls/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

Grid changes_grid(const std::vector<DifferenceRow>& rows, const RunRow& run, bool shows_callers) {
  Grid grid{.header = {{"Function"},
                       {shows_callers ? "Called from" : "Module"},
                       heading("r0 (s)"),
                       heading(run.run + " (s)"),
                       heading("Change (s)"),
                       heading("Sampling error (s)", "Three standard errors of the change."),
                       {""}},
            .is_sortable = !shows_callers};
  for (const DifferenceRow& row : rows | std::views::take(15)) {
    const bool is_real = row.change == "more" || row.change == "less";
    Text change = quantity(row.change_s, "s");
    change.text.insert(0, change.value > 0 ? "+" : "");
    change.style = is_real ? Style::strong : row.change.empty() ? Style::plain : Style::muted;
    Text margin = quantity(row.margin_s, "s");
    margin.text.insert(0, is_absent(margin.value) ? "" : "± ");
    const Text place = shows_callers ? Text{shortened(brief_name(row.callers), 120), Style::code, row.callers}
                                     : Text{row.module, Style::muted};
    grid.rows.push_back({code_name(row.function),
                         place,
                         quantity(row.reference_s, "s"),
                         quantity(row.self_s, "s"),
                         change,
                         margin,
                         {row.change, change.style}});
  }
  return grid;
}

}  // namespace

Section differences_section(const Tables& tables) {
  Section section{"differences", "Differences from r0"};
  const std::vector<RunRow> runs = shown_runs<DifferenceRow>(tables, most_runs_in_charts);
  if (runs.empty()) return section;
  section.blocks = {
      remark("Own CPU time of all threads, paired by name. A change within the sampling error is noise; one "
             "beyond it may still be the machine's, which only repetitions can tell.")};
  for (const RunRow& run : runs) {
    const std::vector<DifferenceRow> rows = tables.rows<DifferenceRow>(run.run);
    const std::vector<DifferenceRow> functions = where(rows, &DifferenceRow::kind, "function");
    const std::string count = fmt::format(" · functions with more time: {}, with less: {}",
                                          where(functions, &DifferenceRow::change, "more").size(),
                                          where(functions, &DifferenceRow::change, "less").size());
    const bool has_errors = !functions.empty() && !is_absent(functions.front().margin_s);
    Fold fold{"differences-" + run.run,
              {{run_label(run), Style::strong}, {has_errors ? count : "", Style::muted}},
              {changes_grid(functions, run, false)},
              runs.size() == 1};
    if (const std::vector<DifferenceRow> paths = where(rows, &DifferenceRow::kind, "path"); !paths.empty())
      fold.blocks.emplace_back(Fold{"", {{"By call path"}}, {changes_grid(paths, run, true)}});
    section.blocks.emplace_back(std::move(fold));
  }
  return section;
}

}  // namespace headroom::report
