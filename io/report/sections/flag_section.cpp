#include <fmt/core.h>

#include <algorithm>

#include "analysis/tryout/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"

namespace headroom::report {
namespace {

/// Measured, its interval, estimated, and the estimate's range.
Line gain_cells(const TriedGain& gain) {
  const auto range_cell = [](double low, double high) {
    return Text{.text = range_text(low, high), .style = Style::muted, .is_number = true, .value = low};
  };
  Text measured = quantity(gain.speedup, "x");
  if (!gain.change.empty()) measured.style = gain.change == "noise" ? Style::muted : Style::strong;
  return {measured, range_cell(gain.speedup_low, gain.speedup_high),
          quantity(gain.speedup_expected, "x", Basis::predicted),
          range_cell(gain.expected_low, gain.expected_high)};
}

Line with_gain_cells(Line before, const Line& gain, const Line& after) {
  for (const Line& part : {gain, after}) before.insert(before.end(), part.begin(), part.end());
  return before;
}

Line gain_headings() {
  return {heading("Measured", "The base's time over this set's."),
          heading("95% interval", "From the scatter of the repetitions. A gain is noise if this holds 1."),
          heading("Estimated", "Only where an estimate was made for these very flags."),
          heading("Its range")};
}

Grid flag_sets_grid(const std::vector<FlagSetRow>& sets) {
  Grid grid{.header = with_gain_cells({{"Set"}, {"Flags"}, heading("Runs"), heading("Time (s)")},
                                      gain_headings(), {{"Result"}})};
  for (const FlagSetRow& set : sets) {
    Line gain = gain_cells(set);
    gain.front().is_doubted = !set.doubt.empty() && !is_absent(set.speedup);
    if (gain.front().is_doubted) gain.front().hint = fmt::format("In doubt ({}).", set.doubt);
    grid.rows.push_back(
        with_gain_cells({{set.set, Style::strong, set.origin},
                         {shortened(set.is_base() ? set.all_flags : "+ " + set.flags, 300), Style::code},
                         number(set.repetitions > 0 ? as_real(set.repetitions) : absent, 0),
                         quantity(set.time_s, "s")},
                        gain, {{set.result_text(), set.is_best != 0 ? Style::strong : Style::plain}}));
  }
  return grid;
}

Grid flag_loops_grid(const std::vector<FlagLoopRow>& loops, const Places& places) {
  Grid grid{
      .header = with_gain_cells(
          {{"Loop"}, heading("Share (%)", "Of the base's time, with inner loops and callees.")},
          gain_headings(),
          {heading("Packed (%)", "Vector instructions, of those that could be."), {"The compiler says"}})};
  for (const FlagLoopRow& loop : loops) {
    Line gain = gain_cells(loop);
    if (loop.change == "noise") gain.front().text += " (noise)";
    const std::string page = places.at_source("r0", loop.source);
    const std::string words =
        loop.note.empty() ? loop.remark : fmt::format("{} ({})", loop.remark, loop.note);
    grid.rows.push_back(with_gain_cells(
        {{shortened(loop.source, 60), Style::plain, loop.function, page.empty() ? "" : "r0/" + page},
         share(loop.share_pct)},
        gain, {number(loop.vector_pct, 0), {words}}));
  }
  return grid;
}

}  // namespace

Section flags_section(const Tables& tables, const Places& places) {
  Section section{"flags", "Flags tried"};
  const std::vector<FlagSetRow> sets = tables.rows<FlagSetRow>();
  if (sets.empty()) return section;
  section.blocks = {Paragraph{{{conclusion_of(sets), Style::strong}}}, flag_sets_grid(sets)};
  for (const FlagSetRow& set : sets) {
    if (set.note.empty()) continue;
    section.blocks.emplace_back(Notice{!set.log.empty(),
                                       {{set.set + ": ", Style::strong},
                                        {set.note + (set.log.empty() ? "." : "; see ")},
                                        {set.log, Style::code}}});
  }
  for (const FlagSetRow& set : sets) {
    const std::vector<FlagLoopRow> loops = tables.rows_where(&FlagLoopRow::set, set.set);
    if (loops.empty()) continue;
    section.blocks.emplace_back(Fold{"flags-" + std::to_string(&set - sets.data()),
                                     {{fmt::format("The loops with {} ", set.set), Style::strong},
                                      {shortened(set.flags, 200), Style::code}},
                                     {flag_loops_grid(loops, places)},
                                     &set == &set_to_show(sets)});
  }
  const bool has_best = std::ranges::count(sets, 1, &FlagSetRow::is_best) > 0;
  section.blocks.emplace_back(
      remark(fmt::format("The sets took turns. The rest of this report is about a typical run of the base{}. "
                         "runs.html, beside it, "
                         "compares all runs.",
                         has_best ? " (r0) and one of the best set (r1)" : "")));
  return section;
}

}  // namespace headroom::report
