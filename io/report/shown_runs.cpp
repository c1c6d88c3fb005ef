#include "io/report/shown_runs.hpp"

#include <algorithm>
#include <set>

#include "io/report/escape.hpp"

namespace headroom::report {

std::vector<Row> evenly_spaced(const std::vector<Row>& rows, std::size_t most) {
  if (rows.size() <= most) return rows;
  std::vector<Row> chosen;
  chosen.reserve(most);
  for (std::size_t step = 0; step < most; ++step)
    chosen.push_back(rows[step * (rows.size() - 1) / (most - 1)]);
  return chosen;
}

std::vector<Row> shown_runs(const Tables& tables, std::string_view table, std::size_t most) {
  std::set<std::string_view> present;
  for (const Row& row : tables.rows(table)) present.insert(row.text("run"));
  std::vector<Row> runs = tables.rows("runs");
  std::erase_if(runs, [&](const Row& run) { return !present.contains(run.text("run")); });
  return evenly_spaced(runs, most);
}

std::string run_label(const Row& run) { return run.text("run") + " " + shortened(run.text("name"), 28); }

Text run_heading(const Row& run) { return heading(run.text("run"), run.text("name")); }

}  // namespace headroom::report
