#include "io/report/sections/check_document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/regression/rows.hpp"
#include "io/text/table_text.hpp"

namespace headroom::report {
namespace {

bool is_all_total_time(const Tables& tables) {
  return std::ranges::all_of(tables.rows<CheckRow>(), [](const CheckRow& row) { return row.watch.empty(); });
}

Text amount_cell(double value, const std::string& unit) {
  if (is_absent(value)) return number(value, 0);
  return {
      .text = readable_number(value) + (unit.empty() ? "" : " " + unit), .is_number = true, .value = value};
}

Grid verdicts_grid(const Tables& tables) {
  const bool is_time = is_all_total_time(tables);
  Grid grid{.header = {{"Series"},
                       {"Verdict"},
                       heading(is_time ? "Time (s)" : "Value"),
                       heading(is_time ? "Reference (s)" : "Reference"),
                       heading("Change (%)"),
                       heading("Limit (%)")}};
  for (const CheckRow& row : tables.rows<CheckRow>()) {
    const std::string& verdict = row.verdict;
    grid.rows.push_back({{row.series},
                         {verdict, verdict == "pass" ? Style::plain : Style::strong},
                         is_time ? quantity(row.elapsed_s, "s") : amount_cell(row.value, row.unit),
                         is_time ? quantity(row.reference_s, "s") : amount_cell(row.reference, row.unit),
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
    if (causes.rows.size() == most_rows || !row.stands_out() || std::abs(row.share_pct) < 3) continue;
    causes.rows.push_back({code_name((row.kind == "loop" ? "loop in " : "") + row.part),
                           {row.source},
                           quantity(row.before_s, "s"),
                           quantity(row.after_s, "s"),
                           number(row.share_pct, 0),
                           {row.evidence}});
  }
  // Without a part to show, the sentences say all that is known.
  if (causes.rows.empty()) {
    if (!verdict.cause.empty()) section.blocks.emplace_back(Paragraph{{{"Cause: " + verdict.cause}}});
    return section;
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

Section unwatched_section(const Tables& tables) {
  Grid grid{.header = {{"Series"}, {"What"}, heading("Value"), heading("Usual"), heading("Change (%)")}};
  for (const UnwatchedRow& row : tables.rows<UnwatchedRow>()) {
    grid.rows.push_back({{row.series},
                         code_name(row.what),
                         amount_cell(row.value, row.unit),
                         amount_cell(row.reference, row.unit),
                         quantity(row.change_pct, "%")});
  }
  return {"",
          "Not watched",
          {Paragraph{{{"These changed beyond doubt. They fail nothing unless --watch names them."}}}, grid}};
}

}  // namespace

Document check_document(const Tables& tables, std::string_view worst_verdict) {
  Document document{
      fmt::format("Performance check: {}", worst_verdict),
      fmt::format(
          "Total time of each configuration. {}A change within the limit is noise, or too small to matter.",
          is_all_total_time(tables) ? "" : "What is watched has rows of its own. "),
      {{"", "", {verdicts_grid(tables)}}}};
  for (const CheckRow& row : tables.rows<CheckRow>()) {
    if (row.verdict != "pass") document.sections.push_back(checked_series_section(tables, row));
  }
  if (tables.count<UnwatchedRow>() > 0) document.sections.push_back(unwatched_section(tables));
  return document;
}

}  // namespace headroom::report
