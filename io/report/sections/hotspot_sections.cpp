#include <algorithm>
#include <ranges>

#include "analysis/code/source_place.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {

Section functions_section(const ShownRun& shown) {
  if (!shown.places.functions().index().runs.contains(shown.run.run)) return {};
  return {"functions", "Functions", {IndexPart{IndexPart::Kind::all_functions}}};
}

Section hottest_functions_section(const ShownRun& shown) {
  constexpr std::size_t most_functions = 6;
  std::vector<MatchedFunctionRow> functions = shown.rows<MatchedFunctionRow>();
  std::erase_if(functions, [](const MatchedFunctionRow& row) { return !(row.self_pct > 0); });
  std::ranges::stable_sort(functions, std::greater{}, &MatchedFunctionRow::self_pct);
  Grid grid{.header = {{"Function"}, {"Module"}, heading("Own (%)", "Of the CPU time.")}};
  for (const MatchedFunctionRow& row : functions | std::views::take(most_functions)) {
    grid.rows.push_back({shown.function(qualified_name(row.function, row.qualifier), row.module),
                         {row.module, Style::muted},
                         share(row.self_pct)});
  }
  return {.id = "hottest",
          .title = "The hottest functions",
          .blocks = {grid, Paragraph{{{.text = "All functions", .link = "functions"}}}},
          .is_half = true};
}

}  // namespace headroom::report
