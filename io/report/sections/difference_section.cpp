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

Grid changes_grid(const ShownRun& shown, std::string title, const std::vector<DifferenceRow>& rows) {
  const bool shows_callers = !rows.empty() && rows.front().kind == "path";
  const Line header{{"Function"},
                    {shows_callers ? "Called from" : "Module"},
                    heading("r0 (s)"),
                    heading(shown.run.run + " (s)"),
                    heading("Change (s)"),
                    heading("Sampling error (s)", "Three standard errors of the change."),
                    {"Time"}};
  return shown.grid(std::move(title), rows, header, [&](const DifferenceRow& row) -> Line {
    const bool is_real = row.change == "more" || row.change == "less";
    Text change = quantity(row.change_s, "s");
    change.text.insert(0, change.value > 0 ? "+" : "");
    change.style = is_real ? Style::strong : row.change.empty() ? Style::plain : Style::muted;
    Text margin = quantity(row.margin_s, "s");
    margin.text.insert(0, is_absent(margin.value) ? "" : "± ");
    Text name = shown.function(row.function, row.module);
    if (const std::string gone = shown.places.function("r0", row.function, row.module);
        name.link.empty() && !gone.empty())
      name.link = "r0/" + gone;
    return {name,
            shows_callers ? callers_cell(row.callers) : Text{row.module, Style::muted},
            quantity(row.reference_s, "s"),
            quantity(row.self_s, "s"),
            change,
            margin,
            {row.change, change.style}};
  });
}

}  // namespace

Section differences_section(const ShownRun& shown) {
  constexpr std::size_t most_within_noise = 20;
  Section section{"differences", fmt::format("What changed from r0 to {}", shown.run.run)};
  section.blocks = {
      remark("This is the own CPU time of all threads. A change within the sampling error is noise. One "
             "beyond it may still be the machine's, which only repetitions can tell.")};
  const std::vector<DifferenceRow> rows = shown.rows<DifferenceRow>();
  const std::vector<DifferenceRow> noise =
      where(where(rows, &DifferenceRow::kind, "function"), &DifferenceRow::change, "noise");
  for (const auto& [kind, plural] : {std::pair("function", "Functions"), std::pair("path", "Call paths")}) {
    std::vector<DifferenceRow> changed = where(rows, &DifferenceRow::kind, kind);
    std::erase_if(changed, [](const DifferenceRow& row) { return row.change == "noise"; });
    const bool has_errors = !changed.empty() && !changed.front().change.empty();
    const std::string counts = fmt::format(": {} with more time, {} with less",
                                           where(changed, &DifferenceRow::change, "more").size(),
                                           where(changed, &DifferenceRow::change, "less").size());
    const bool is_of_functions = std::string_view(kind) == "function";
    const ShownRun roomy =
        shown.with_room(is_of_functions ? std::max<std::size_t>(shown.most_rows, 100) : shown.most_rows / 2);
    section.blocks.emplace_back(changes_grid(roomy, plural + (has_errors ? counts : ""), changed));
  }
  section.blocks.emplace_back(changes_grid(shown.with_room(most_within_noise),
                                           "Functions whose change is within the sampling error", noise));
  return section;
}

}  // namespace headroom::report
