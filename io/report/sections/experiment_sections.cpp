#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/runs/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {

Section compile_options_section(const ShownRun& shown) {
  const Line header{{"Source file"},           {"Module"},
                    heading("Time (%)"),       heading("Score (%)"),
                    {"What its options lack"}, {"Compiler and options"}};
  const Grid grid = shown.with_room(40).grid(
      "", shown.rows<CompileOptionsRow>(), header, [](const CompileOptionsRow& row) -> Line {
        return {{row.file.empty() ? "unknown" : base_name(row.file), Style::plain, row.file},
                {row.module, Style::muted},
                share(row.coverage_pct),
                number(row.score_pct, 0),
                {row.issues.empty() ? "nothing" : row.issues},
                {shortened(row.compiler + " " + row.flags, 400), Style::muted}};
      });
  return {"compilation", "Compilation options", {grid}};
}

Section summaries_section(const Tables& tables) {
  Section section{"summaries", "Experiment summaries"};
  const std::vector<RunRow> runs = shown_runs<SummaryRow>(tables, most_runs_in_tables);
  if (runs.empty()) return section;
  std::map<std::string, std::map<std::string, std::string>> values_of_key;
  for (const SummaryRow& row : tables.rows<SummaryRow>()) values_of_key[row.key][row.run] = row.value;

  values_of_key.erase("start_unix_ns");  // the timestamp says it for people

  Grid same{.title = runs.size() > 1 ? "The same in all runs" : "", .header = {{"Fact"}, {"Value"}}};
  Grid different{.title = "What differs between the runs", .header = {{"Fact"}}, .most_columns = 4};
  for (const RunRow& run : runs) different.header.push_back({run_label(run)});
  const auto add_row = [&](std::string_view label, std::map<std::string, std::string>& value_of_run) {
    Line line{{std::string(label)}};
    std::map<std::string, std::string> first_run_of_value;
    for (const RunRow& run : runs) {
      const std::string& value = value_of_run[run.run];
      const auto [first, is_new] = first_run_of_value.try_emplace(value, run.run);
      line.push_back(value.empty() ? Text{"–", Style::muted}
                     : is_new      ? Text{value}
                                   : Text{"same as " + first->second, Style::muted});
    }
    if (first_run_of_value.size() == 1) line.resize(2);
    (first_run_of_value.size() == 1 ? same : different).rows.push_back(std::move(line));
  };
  for (const SummaryKey& known : summary_keys()) {
    if (auto entry = values_of_key.extract(std::string(known.key))) add_row(known.label, entry.mapped());
  }
  for (auto& [key, value_of_run] : values_of_key | std::views::take(40)) add_row(key, value_of_run);
  if (values_of_key.size() > 40) same.note = "'headroom show STORE summary' lists further facts.";
  section.blocks = {different, same};
  return section;
}

}  // namespace headroom::report
