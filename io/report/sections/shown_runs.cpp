#include "io/report/sections/shown_runs.hpp"

#include <algorithm>
#include <set>

#include "io/report/render/escape.hpp"

namespace headroom::report {

std::vector<RunRow> shown_runs(const Tables& tables, const Table& table, std::size_t most) {
  const Texts& run_of_row = table.texts(run_column_name);
  const std::set<std::string_view> present(run_of_row.begin(), run_of_row.end());
  std::vector<RunRow> runs = tables.rows<RunRow>();
  std::erase_if(runs, [&](const RunRow& run) { return !present.contains(run.run); });
  return evenly_spaced(runs, most);
}

std::string run_label(const RunRow& run) { return run.run + " " + shortened(run.name, 28); }

Text run_heading(const RunRow& run) { return heading(run.run, run.name); }

}  // namespace headroom::report
