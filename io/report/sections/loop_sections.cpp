#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/estimates/rows.hpp"
#include "analysis/loops/speedup.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/source_listing.hpp"

// The list of source loops, and the page of each.

namespace headroom::report {
namespace {

std::string streams_text(const LoopRow& loop) {
  constexpr std::array<std::pair<double LoopRow::*, const char*>, 5> kinds{
      {{&LoopRow::streams_unit, "contiguous"},
       {&LoopRow::streams_constant, "strided"},
       {&LoopRow::streams_unknown, "unknown stride"},
       {&LoopRow::streams_indirect, "indirect"},
       {&LoopRow::streams_invariant, "invariant"}}};
  Texts parts;
  for (const auto& [column, name] : kinds) {
    if (loop.*column > 0) parts.push_back(fmt::format("{:.3g} {}", loop.*column, name));
  }
  return parts.empty() ? "–" : fmt::format("{}", fmt::join(parts, ", "));
}

/// A column for each.
Grid machine_loops_grid(const std::vector<LoopRow>& loops) {
  struct Figure {
    const char* label;
    std::variant<double LoopRow::*, std::int64_t LoopRow::*> column;
    const char* unit;
    Basis basis = Basis::measured;

    double of(const LoopRow& loop) const {
      return std::visit([&](auto member) { return static_cast<double>(loop.*member); }, column);
    }
  };
  constexpr Figure figures[] = {
      {"Own time (%)", &LoopRow::coverage_pct, "%"},
      {"In called functions (%)", &LoopRow::callee_pct, "%"},
      {"With child loops and callees (%)", &LoopRow::total_pct, "%"},
      {"Instructions", &LoopRow::instructions, ""},
      {"Paths", &LoopRow::paths, ""},
      {"Trips", &LoopRow::trips, ""},
      {"Cycles an iteration, data in L1", &LoopRow::cycles, "cycles", Basis::predicted},
      {"Vectorisation ratio (%)", &LoopRow::vector_pct, "%"},
      {"Vector efficiency (%)", &LoopRow::vector_efficiency_pct, "%"},
      {"Speedup: from flags alone", &LoopRow::speedup_expected, "x", Basis::predicted},
      {"… low end of its range", &LoopRow::speedup_low, "x", Basis::predicted},
      {"… high end of its range", &LoopRow::speedup_high, "x", Basis::predicted},
      {"Speedup: with the change to its source", &LoopRow::speedup_source, "x", Basis::predicted},
      {"Own instructions in L1: no scalar integer", &LoopRow::speedup_no_scalar_int, "x", Basis::predicted},
      {"Own instructions in L1: FP vectorised", &LoopRow::speedup_fp_vector, "x", Basis::predicted},
      {"Own instructions in L1: fully vectorised", &LoopRow::speedup_full_vector, "x", Basis::predicted},
      {"Own instructions in L1: only FP arithmetic", &LoopRow::speedup_fp_only, "x", Basis::predicted},
  };
  Grid grid{.header = {{"At the address"}}, .rows = {{{"Level"}}}, .most_columns = 6};
  for (const LoopRow& loop : loops) {
    grid.header.push_back(heading(loop.start));
    grid.rows.front().push_back({.text = loop.level, .is_number = true});
  }
  Line bounds{{"Limited by"}};
  for (const LoopRow& loop : loops)
    bounds.push_back({.text = loop.bound.empty() ? "–" : loop.bound, .is_number = true});
  if (std::ranges::any_of(loops, [](const LoopRow& loop) { return !loop.bound.empty(); }))
    grid.rows.push_back(std::move(bounds));
  for (const Figure& figure : figures) {
    Line line{{figure.label}};
    for (const LoopRow& loop : loops) line.push_back(quantity(figure.of(loop), figure.unit, figure.basis));
    if (!std::ranges::all_of(line, is_absent, &Text::value)) grid.rows.push_back(std::move(line));
  }
  return grid;
}

Paragraph gain_paragraph(const char* lead, double speedup, const std::string& range,
                         const LoopEstimateRow& estimate, const std::string& reason) {
  return {{{lead, Style::strong},
           quantity(speedup, "x", Basis::predicted),
           {fmt::format(" for the loop{}, and ", range)},
           quantity(estimate.run_speedup(speedup), "x", Basis::predicted),
           {" for the whole run. " + reason}}};
}

std::vector<Block> advice_blocks(const LoopRow& loop, const LoopEstimateRow& estimate) {
  std::vector<Block> blocks{gain_paragraph(
      loop.speedup_expected < worthwhile_speedup ? "Flags alone are not worth the work: "
                                                 : "With flags alone: ",
      loop.speedup_expected, fmt::format(" ({:.2f} to {:.2f})", loop.speedup_low, loop.speedup_high),
      estimate, estimate.explanation)};
  if (!is_absent(loop.speedup_source)) {
    const bool is_explained = contains(estimate.explanation, estimate.change_evidence);
    blocks.emplace_back(gain_paragraph("With a change to the source too: ", loop.speedup_source, "", estimate,
                                       is_explained ? "" : estimate.change_evidence));
  }
  if (!estimate.suggestion.empty())
    blocks.emplace_back(Paragraph{{{"What to try: ", Style::strong}, {estimate.suggestion}}});
  if (!estimate.caveats.empty()) blocks.emplace_back(remark(estimate.caveats));
  return blocks;
}

using LoopAddress = std::pair<std::string, std::string>;  // its module and start

template <class Row>
std::map<LoopAddress, std::vector<Row>> rows_by_loop(const ShownRun& shown) {
  std::map<LoopAddress, std::vector<Row>> all;
  for (Row& row : shown.rows<Row>()) all[{row.module, row.start}].push_back(std::move(row));
  return all;
}

Section loop_estimate_section(const std::vector<LoopRow>& loops,
                              const std::vector<LoopEstimateRow>& estimates) {
  Section section{"estimate", loops.size() == 1 ? "What this loop alone could gain"
                                                : "What its hottest machine loop alone could gain"};
  if (!estimates.empty()) section.blocks = advice_blocks(loops.front(), estimates.front());
  return section;
}

Section loop_source_section(const LoopRow& loop, const std::vector<ListingRow>& listing, Listings& listings) {
  std::map<std::int64_t, LineTime> times;
  for (const ListingRow& row : listing) {
    if (row.samples > 0)
      times[line_number(row.line)].pct += 100 * as_real(row.samples) / as_real(loop.samples);
  }
  return listings.source(loop.file, line_number(loop.first_line) - 2, line_number(loop.last_line) + 2, times,
                         "loop");
}

Section machine_loops_section(const ShownRun& shown, const std::vector<LoopRow>& loops) {
  constexpr std::size_t most_loops = 6;
  const LoopRow& loop = loops.front();
  Line about{{fmt::format("Memory streams: {}.", streams_text(loop))}};
  if (!loop.inlined_at.empty()) {
    about.insert(about.end(), {{" It comes from "},
                               shown.function(loop.source_function, loop.module),
                               {fmt::format(", inlined at {}.", loop.inlined_at)}});
  }
  if (!loop.hottest_callee.empty())
    about.insert(about.end(), {{" Its hottest callee is "}, shown.function(loop.hottest_callee), {"."}});
  if (!loop.note.empty()) about.push_back({fmt::format(" The model notes: {}.", loop.note)});
  const std::size_t count = std::min(loops.size(), most_loops);
  Grid grid = machine_loops_grid({loops.begin(), loops.begin() + static_cast<std::ptrdiff_t>(count)});
  if (count < loops.size()) grid.note = fmt::format("These are the hottest {} of {}.", count, loops.size());
  return {"machine-loops", "As the compiler built it", {Paragraph{about}, grid}};
}

Section loop_instructions_section(const std::vector<ListingRow>& listing, Listings& listings) {
  std::vector<Listings::Instruction> all;
  all.reserve(listing.size());
  for (const ListingRow& row : listing)
    all.push_back({as_real(row.samples), row.address, row.instruction,
                   is_absent(row.line) ? "" : fmt::format("line {}", row.line)});
  return listings.instructions(all, "loop");
}

}  // namespace

Grid loops_grid(const ShownRun& shown, std::string title, const std::vector<MatchedLoopRow>& loops) {
  const Line header{
      {"Loop"},
      {"Function"},
      heading("Own (%)", "Of the CPU time, without inner loops and called functions."),
      heading("Own (s)", "Summed over threads and ranks."),
      heading("In calls (%)", "Of the CPU time, in the functions that it calls."),
      {"Limited by"},
      heading("Packed (%)", "Vector instructions, of those that could be."),
      heading("With flags", "Speedup of its hottest machine loop from compiler flags alone."),
      heading("With a change", "The same with the change to the source that its page names."),
      heading("Vectorised, in L1",
              "Speedup of that loop's own instructions if all were packed and its data were in L1, without "
              "its calls and mispredictions.")};
  return shown.grid(std::move(title), loops, header, [&](const MatchedLoopRow& loop) -> Line {
    const LoopRow& hottest = shown.places.machine_loops(loop).at(0);
    return {{.text = loop_name(loop), .link = shown.places.loop(loop.match)},
            shown.function(loop.function, loop.module),
            share(loop.coverage_pct),
            seconds_cell(loop.self_s),
            share(loop.callee_pct > 0 ? loop.callee_pct : absent),
            {hottest.bound},
            quantity(hottest.vector_pct, "%"),
            quantity(hottest.speedup_expected, "x", Basis::predicted),
            quantity(hottest.speedup_source, "x", Basis::predicted),
            quantity(hottest.speedup_full_vector, "x", Basis::predicted)};
  });
}

Section loops_section(const ShownRun& shown) {
  const std::vector<MatchedLoopRow> loops = notable_loops(shown.tables, shown.run.run);
  Grid grid = loops_grid(shown, "", loops);
  const std::size_t all = shown.tables.count<MatchedLoopRow>(shown.run.run);
  if (grid.note.empty() && loops.size() < all) {
    grid.note =
        fmt::format("Left out: {} with under 0.1% of the time; 'headroom show STORE loops' lists all.",
                    all - loops.size());
  }
  return {"loops",
          "Loops",
          {remark("These are the loops of the source. Click one to see all that is known of it."), grid}};
}

std::vector<Section> loop_pages(const ShownRun& shown) {
  auto estimates = rows_by_loop<LoopEstimateRow>(shown);
  auto instructions = rows_by_loop<ListingRow>(shown);
  Listings listings(shown, 0.35);
  std::vector<Section> sections;
  for (const MatchedLoopRow& row : notable_loops(shown.tables, shown.run.run)) {
    const std::string page = shown.places.loop(row.match);
    if (page.empty()) continue;
    const std::vector<LoopRow>& loops = shown.places.machine_loops(row);
    const LoopAddress address{row.module, row.start};
    Grid figures = loops_grid(shown, "", {row});
    figures.is_sortable = false;
    add_to_page(page,
                {{"figures", "", {std::move(figures)}},
                 loop_estimate_section(loops, estimates[address]),
                 loop_source_section(loops.at(0), instructions[address], listings),
                 machine_loops_section(shown, loops),
                 surroundings_section(shown, row.function, row.module),
                 loop_instructions_section(instructions[address], listings)},
                sections);
  }
  return sections;
}

std::vector<Section> loops_by_run(const Tables& tables, const Places& places) {
  std::map<std::string, std::vector<TimeInRun>> of_page;
  for (const RunRow& run : places.runs()) {
    for (const MatchedLoopRow& row : tables.rows<MatchedLoopRow>(run.run))
      of_page[places.loop(row.match)].push_back({run, row.self_s, {share(row.coverage_pct)}});
  }
  return by_run_sections(of_page, {heading("Own (s)", "Summed over threads and ranks."), heading("Own (%)")});
}

}  // namespace headroom::report
