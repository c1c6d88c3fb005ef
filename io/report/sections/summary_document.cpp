#include "io/report/sections/summary_document.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "analysis/verdict/limit.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/render/fit_blocks.hpp"
#include "io/report/sections/results_document.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_summary_rows = 12;

Section run_figures_section(const Tables& tables) {
  Grid grid{.header = {{"Run"},
                       heading("Ranks"),
                       heading("Threads"),
                       heading("Time (s)"),
                       heading("Speedup"),
                       heading("Compute (%)"),
                       heading("MPI (%)"),
                       heading("Parallel efficiency (%)"),
                       heading("Peak memory (MB)")}};
  const std::size_t all = tables.count<RunRow>();
  for (const RunRow& run : shown_runs<RunRow>(tables, most_summary_rows)) {
    const auto metric = [&](MetricName name) {
      return quantity(metric_value(tables, run.run, name), name->unit);
    };
    const TimeSplit split = time_split(tables, run.run);
    const auto part = [&](const char* kind) {
      return number(split.parts.empty() ? absent : split.pct_of(kind), 1);
    };
    Line& line = grid.rows.emplace_back(Line{{run_label(run)},
                                             number(as_real(run.ranks), 0),
                                             number(as_real(run.threads), 0),
                                             metric("elapsed_s"),
                                             all > 1 ? metric("speedup") : Text{},
                                             part("compute"),
                                             part("mpi"),
                                             metric("parallel_efficiency_pct"),
                                             metric("peak_rss_mb")});
    line[3].is_doubted = !run.doubt.empty();
  }
  if (grid.rows.size() < all) grid.note = fmt::format("These are {} of {} runs.", grid.rows.size(), all);
  return {"", "Runs", {grid}};
}

Section first_entries_section(const Tables& tables, const Places& places) {
  constexpr std::size_t most_entries = 3;
  const std::vector<VerdictRow> entries = tables.rows<VerdictRow>();
  Section section = verdict_section(tables, places);
  if (entries.empty()) return section;
  Cards first;
  for (const VerdictRow& entry : entries | std::views::take(most_entries))
    first.cards.push_back(verdict_card(entry, places));
  section.blocks = {first,
                    remark("≤ marks an upper bound on the speedup of the whole run, and ≈ a prediction.")};
  if (entries.size() > most_entries)
    section.blocks.emplace_back(remark(fmt::format("The HTML report has all {} entries.", entries.size())));
  return section;
}

/// With its first table alone, and only the first rows of that.
Section brief_section(Section section) {
  fit_blocks(section.blocks);
  const auto first = std::ranges::find_if(
      section.blocks, [](const Block& block) { return std::holds_alternative<Grid>(block); });
  if (first == section.blocks.end()) return {};
  Grid grid = std::get<Grid>(*first);
  if (grid.rows.size() > most_summary_rows) {
    grid.note = fmt::format("These are the first {} rows; the HTML report has more.", most_summary_rows);
    grid.rows.resize(most_summary_rows);
  }
  section.blocks = {std::move(grid)};
  return section;
}

}  // namespace

Document summary_document(const Tables& stored, const Texts& wanted) {
  const RunSelection runs(stored, wanted);
  const Tables tables = shown_tables(stored, runs);
  const Places places(tables, runs);
  const ShownRun shown{tables, places, tables.first<RunRow>(runs.first).value_or(RunRow{}), most_summary_rows,
                       1};
  Section limit{"",
                "",
                {Paragraph{{{run_label(shown.run) + ": ", Style::strong},
                            {brief_name(limit_sentence(tables, runs.first))}}}}};
  if (std::get<Paragraph>(limit.blocks.front()).line.back().text.empty()) limit.blocks.clear();
  Document document = titled_document(tables);
  document.sections = {std::move(limit),
                       warnings_section(tables),
                       run_figures_section(tables),
                       brief_section(flags_section(tables, places)),
                       first_entries_section(tables, places),
                       brief_section(hottest_functions_section(shown)),
                       brief_section(differences_section(shown)),
                       brief_section(scaling_section(tables))};
  for (Section& section : document.sections) fit_blocks(section.blocks);
  return document;
}

}  // namespace headroom::report
