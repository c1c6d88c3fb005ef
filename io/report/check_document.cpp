#include "io/report/check_document.hpp"

#include <fmt/core.h>

namespace headroom::report {
namespace {

Grid verdicts_grid(const Tables& tables) {
  Grid grid{.header = {{"Series"},
                       {"Verdict"},
                       heading("Time (s)"),
                       heading("Reference (s)"),
                       heading("Change (%)"),
                       heading("Limit (%)")}};
  for (const Row& row : tables.rows("check")) {
    const std::string& verdict = row.text("verdict");
    grid.rows.push_back({{row.text("series")},
                         {verdict, verdict == "pass" ? Style::plain : Style::strong},
                         quantity(row.real("elapsed_s"), "s"),
                         quantity(row.real("reference_s"), "s"),
                         quantity(row.real("change_pct"), "%"),
                         quantity(row.real("limit_pct"), "%")});
  }
  return grid;
}

Section checked_series_section(const Tables& tables, const Row& verdict) {
  constexpr std::size_t most_rows = 12;
  const std::string& series = verdict.text("series");
  Section section{
      "", fmt::format("{}: {}", series, verdict.text("verdict")), {Paragraph{{{verdict.text("note")}}}}};

  Grid causes{.header = {{"Where"},
                         {"Source"},
                         heading("Before (s)"),
                         heading("After (s)"),
                         heading("Share of the change (%)"),
                         {"What changed in it"}}};
  for (const Row& row : where(tables.rows("causes"), "series", series)) {
    if (causes.rows.size() == most_rows || std::abs(row.real("share_pct")) < 3) continue;
    causes.rows.push_back({code_name((row.text("kind") == "loop" ? "loop in " : "") + row.text("part")),
                           {row.text("source")},
                           quantity(row.real("before_s"), "s"),
                           quantity(row.real("after_s"), "s"),
                           number(row.real("share_pct"), 0),
                           {row.text("evidence")}});
  }
  Grid changes{.header = {{"What else changed"}, {"Before"}, {"After"}}};
  for (const Row& row : where(tables.rows("changes"), "series", series)) {
    if (changes.rows.size() < most_rows)
      changes.rows.push_back({{row.text("what")}, {row.text("before")}, {row.text("after")}});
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
  for (const Row& row : tables.rows("check")) {
    if (row.text("verdict") != "pass") document.sections.push_back(checked_series_section(tables, row));
  }
  return document;
}

}  // namespace headroom::report
