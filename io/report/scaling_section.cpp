#include "io/report/scaling_section.hpp"

#include <fmt/core.h>

#include "io/report/shown_runs.hpp"

namespace headroom::report {

Section scaling_section(const Tables& tables) {
  Section section{"scaling", "Scalability"};
  const std::vector<Row> runs = shown_runs(tables, "scalability", most_runs_in_tables);
  if (runs.size() < 2) return section;
  std::vector<Row> rows;
  Chart speedup{.title = "Scalability speedup", .x_title = "run", .y_title = "speedup over r0"};
  for (const Row& run : runs) {
    rows.push_back(tables.rows_of_run("scalability", run.text("run")).front());
    speedup.labels.push_back(run_label(run) + (rows.back().text("doubt").empty() ? "" : " (?)"));
    if (!rows.back().text("doubt").empty())
      speedup.caption = "Runs marked (?) are in doubt: see the warning at the top.";
  }
  Chart efficiency = speedup;
  speedup.series = {{"ideal", Mark::dashed_line, grey, reals_of(rows, "ideal_speedup")},
                    {"measured", Mark::line, 0, reals_of(rows, "scaled_speedup")}};
  efficiency.title = "Parallel efficiency";
  efficiency.y_title = "% of the ideal speedup";
  efficiency.series = {{"measured", Mark::bars, 0, reals_of(rows, "efficiency_pct")}};
  section.blocks = {remark(fmt::format("Under {} scaling, against the working threads of r0.",
                                       rows.front().text("scaling"))),
                    Charts{{speedup, efficiency}}};
  return section;
}

}  // namespace headroom::report
