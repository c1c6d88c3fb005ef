#include "io/report/sections/check_document.hpp"

#include <fmt/core.h>

#include "analysis/regression/rows.hpp"

namespace headroom::report {
namespace {

Grid verdicts_grid(const Tables& tables) {
  Grid grid{.header = {{"Series"},
                       {"Verdict"},
                       heading("Time (s)"),
                       heading("Reference (s)"),
                       heading("Change (%)"),
                       heading("Limit (%)")}};
  for (const CheckRow& row : tables.rows<CheckRow>()) {
    const std::string& verdict = row.verdict;
    grid.rows.push_back({{row.series},
                         {verdict, verdict == "pass" ? Style::plain : Style::strong},
                         quantity(row.elapsed_s, "s"),
                         quantity(row.reference_s, "s"),
                         quantity(row.change_pct, "%"),
                         quantity(row.limit_pct, "%")});
  }
  return grid;
}

Section checked_series_section(const Tables& tables, const CheckRow& verdict) {
  constexpr std::size_t most_rows = 12;
  const std::string& series = verdict.series;
  Section section{"", fmt::format("{}: {}", series, verdict.verdict), {Paragraph{{{verdict.note}}}}};

  Grid causes{.header = {{"Where"},
                         {"Source"},
                         heading("Before (s)"),
                         heading("After (s)"),
                         heading("Share of the change (%)"),
                         {"What changed in it"}}};
  for (const CauseRow& row : tables.rows_where(&CauseRow::series, series)) {
    if (causes.rows.size() == most_rows || std::abs(row.share_pct) < 3) continue;
    causes.rows.push_back({code_name((row.kind == "loop" ? "loop in " : "") + row.part),
                           {row.source},
                           quantity(row.before_s, "s"),
                           quantity(row.after_s, "s"),
                           number(row.share_pct, 0),
                           {row.evidence}});
  }
  Grid changes{.header = {{"What else changed"}, {"Before"}, {"After"}}};
  for (const ChangeRow& row : tables.rows_where(&ChangeRow::series, series)) {
    if (changes.rows.size() < most_rows) changes.rows.push_back({{row.what}, {row.before}, {row.after}});
  }
  for (const Grid& grid : {causes, changes}) {
    if (!grid.rows.empty()) section.blocks.emplace_back(grid);
  }
  return section;
}

}  // namespace

Document check_document(const Tables& tables, std::string_view worst_verdict) {
  Document document{
      fmt::format("Performance check: {}", worst_verdict),
      "Total time of each configuration. A change within the limit is noise, or too small to matter.",
      {{"", "", {verdicts_grid(tables)}}}};
  for (const CheckRow& row : tables.rows<CheckRow>()) {
    if (row.verdict != "pass") document.sections.push_back(checked_series_section(tables, row));
  }
  return document;
}

}  // namespace headroom::report
