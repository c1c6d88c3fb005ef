#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {

Section compile_options_section(const Tables& tables) {
  struct Unit {
    CompileOptionsRow row;
    Texts runs;
    double coverage_pct = 0;
  };
  std::map<std::array<std::string, 4>, Unit> by_build;
  for (const RunRow& run : shown_runs<CompileOptionsRow>(tables, most_runs_in_tables)) {
    for (const CompileOptionsRow& row : tables.rows<CompileOptionsRow>(run.run)) {
      Unit& unit = by_build.try_emplace({row.module, row.file, row.compiler, row.flags}, row).first->second;
      unit.runs.push_back(row.run);
      unit.coverage_pct = std::max(unit.coverage_pct, row.coverage_pct);
    }
  }
  std::vector<Unit> units;
  for (auto& [build, unit] : by_build) {
    if (unit.coverage_pct >= 0.1) units.push_back(std::move(unit));
  }
  std::ranges::stable_sort(units, std::greater{}, &Unit::coverage_pct);

  Grid grid{.header = {{"Module"},
                       {"Source object"},
                       {"Runs"},
                       heading("Time (%)", "Its largest share of any of these runs."),
                       heading("Score (%)"),
                       heading("Issues", "Hover over a cell for the flags.", false)},
            .is_sortable = true};
  for (const Unit& unit : units | std::views::take(40)) {
    const std::string& file = unit.row.file;
    const std::string& issues = unit.row.issues;
    grid.rows.push_back(
        {{unit.row.module},
         {file.empty() ? "unknown" : base_name(file), Style::plain, file},
         {fmt::format("{}", fmt::join(unit.runs, " "))},
         share(unit.coverage_pct),
         number(unit.row.score_pct, 0),
         {issues.empty() ? "none" : issues, Style::plain, unit.row.compiler + " " + unit.row.flags}});
  }
  Section section{"compilation", "Compilation options"};
  if (!grid.rows.empty()) section.blocks = {grid};
  return section;
}

Section summaries_section(const Tables& tables) {
  Section section{"summaries", "Experiment summaries"};
  const std::vector<RunRow> runs = shown_runs<SummaryRow>(tables, most_runs_in_tables);
  if (runs.empty()) return section;
  std::map<std::string, std::map<std::string, std::string>> values_of_key;
  for (const SummaryRow& row : tables.rows<SummaryRow>()) values_of_key[row.key][row.run] = row.value;

  values_of_key.erase("start_unix_ns");  // the timestamp says it for people

  Grid grid{.header = {{""}}};
  for (const RunRow& run : runs) grid.header.push_back({run_label(run)});
  const auto add_row = [&](std::string_view label, std::map<std::string, std::string>& value_of_run) {
    Line& line = grid.rows.emplace_back(Line{{std::string(label)}});
    std::map<std::string, std::string> first_run_of_value;
    for (const RunRow& run : runs) {
      const std::string& value = value_of_run[run.run];
      const auto [first, is_new] = first_run_of_value.try_emplace(value, run.run);
      line.push_back(value.empty() ? Text{"–", Style::muted}
                     : is_new      ? Text{value}
                                   : Text{"same as " + first->second, Style::muted});
    }
  };
  for (const SummaryKey& known : summary_keys()) {
    if (auto entry = values_of_key.extract(std::string(known.key))) add_row(known.label, entry.mapped());
  }
  for (auto& [key, value_of_run] : values_of_key | std::views::take(40)) add_row(key, value_of_run);
  section.blocks = {grid};
  return section;
}

}  // namespace headroom::report
