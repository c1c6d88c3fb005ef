#include "io/report/difference_section.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "io/report/escape.hpp"
#include "io/report/shown_runs.hpp"

namespace headroom::report {
namespace {

Grid changes_grid(const std::vector<Row>& rows, const Row& run, bool shows_callers) {
  Grid grid{.header = {{"Function"},
                       {shows_callers ? "Called from" : "Module"},
                       heading("r0 (s)"),
                       heading(run.text("run") + " (s)"),
                       heading("Change (s)"),
                       heading("Sampling error (s)", "Three standard errors of the change."),
                       {""}},
            .is_sortable = !shows_callers};
  for (const Row& row : rows | std::views::take(15)) {
    const bool is_real = row.text("change") == "more" || row.text("change") == "less";
    Text change = quantity(row.real("change_s"), "s");
    change.text.insert(0, change.value > 0 ? "+" : "");
    change.style = is_real ? Style::strong : Style::muted;
    Text margin = quantity(row.real("margin_s"), "s");
    margin.text.insert(0, is_absent(margin.value) ? "" : "± ");
    const Text place = shows_callers ? Text{shortened(brief_name(row.text("callers")), 120), Style::code,
                                            row.text("callers")}
                                     : Text{row.text("module"), Style::muted};
    grid.rows.push_back({code_name(row.text("function")),
                         place,
                         quantity(row.real("reference_s"), "s"),
                         quantity(row.real("self_s"), "s"),
                         change,
                         margin,
                         {row.text("change"), change.style}});
  }
  return grid;
}

}  // namespace

Section differences_section(const Tables& tables) {
  Section section{"differences", "Differences from r0"};
  const std::vector<Row> runs = shown_runs(tables, "differences", most_runs_in_charts);
  if (runs.empty()) return section;
  section.blocks = {
      remark("Own CPU time of all threads, paired by name. A change within the sampling error is noise; one "
             "beyond it may still be the machine's, which only repetitions can tell.")};
  for (const Row& run : runs) {
    const std::vector<Row> rows = tables.rows_of_run("differences", run.text("run"));
    const std::vector<Row> functions = where(rows, "kind", "function");
    const std::string count =
        fmt::format(" · functions with more time: {}, with less: {}",
                    where(functions, "change", "more").size(), where(functions, "change", "less").size());
    Fold fold{"differences-" + run.text("run"),
              {{run_label(run), Style::strong}, {count, Style::muted}},
              {changes_grid(functions, run, false)},
              runs.size() == 1};
    if (const std::vector<Row> paths = where(rows, "kind", "path"); !paths.empty())
      fold.blocks.emplace_back(Fold{"", {{"By call path"}}, {changes_grid(paths, run, true)}});
    section.blocks.emplace_back(std::move(fold));
  }
  return section;
}

}  // namespace headroom::report
