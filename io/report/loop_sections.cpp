#include "io/report/loop_sections.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <ranges>
#include <set>

#include "analysis/model/speedup.hpp"
#include "io/report/shown_runs.hpp"
#include "io/report/side_by_side.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_detailed_loops = 20;
constexpr std::size_t most_listed_instructions = 700;

std::string loop_anchor(std::int64_t match) { return fmt::format("loop-{}", match); }

std::string loop_name(const Row& loop) {
  return loop.text("source").empty() ? fmt::format("{} at {}", loop.text("module"), loop.text("start"))
                                     : loop.text("source");
}

/// The hottest loops, and those that the verdict names.
std::vector<MatchedItem> detailed_loops(const Tables& tables) {
  const Reals named = reals_of(tables.rows("verdict"), "loop_match");
  return matched_items(tables, "matched_loops", SIZE_MAX, [&](const Row& row) {
    return (row.real("match") < most_detailed_loops && row.real("coverage_pct") >= 0.1) ||
           std::ranges::find(named, row.real("match")) != named.end();
  });
}

std::string streams_text(const Row& loop) {
  constexpr std::array<std::pair<const char*, const char*>, 5> kinds{{{"streams_unit", "contiguous"},
                                                                      {"streams_constant", "strided"},
                                                                      {"streams_unknown", "unknown stride"},
                                                                      {"streams_indirect", "indirect"},
                                                                      {"streams_invariant", "invariant"}}};
  Texts parts;
  for (const auto& [column, name] : kinds) {
    if (loop.real(column) > 0) parts.push_back(fmt::format("{:.3g} {}", loop.real(column), name));
  }
  return parts.empty() ? "–" : fmt::format("{}", fmt::join(parts, ", "));
}

/// The hottest machine loop of a source loop in each run, a column each.
Grid machine_loops_grid(const std::vector<Row>& loops) {
  struct Figure {
    const char* label;
    const char* column;
    const char* unit;
    Basis basis = Basis::measured;
  };
  constexpr Figure figures[] = {
      {"Own time (%)", "coverage_pct", "%"},
      {"In called functions (%)", "callee_pct", "%"},
      {"With child loops and callees (%)", "total_pct", "%"},
      {"Instructions", "instructions", ""},
      {"Paths", "paths", ""},
      {"Trips", "trips", ""},
      {"Cycles an iteration, data in L1", "cycles", "cycles", Basis::predicted},
      {"Vectorisation ratio (%)", "vector_pct", "%"},
      {"Vector efficiency (%)", "vector_efficiency_pct", "%"},
      {"Loop speedup: expected", "speedup_expected", "x", Basis::predicted},
      {"Loop speedup: low end of its range", "speedup_low", "x", Basis::predicted},
      {"Loop speedup: high end of its range", "speedup_high", "x", Basis::predicted},
      {"Loop speedup: no scalar integer", "speedup_no_scalar_int", "x", Basis::bound},
      {"Loop speedup: FP vectorised", "speedup_fp_vector", "x", Basis::bound},
      {"Loop speedup: fully vectorised", "speedup_full_vector", "x", Basis::bound},
      {"Loop speedup: only FP arithmetic", "speedup_fp_only", "x", Basis::bound},
  };
  Grid grid{.header = {{"Hottest machine loop"}}, .rows = {{{"Address and level"}}}};
  for (const Row& loop : loops) {
    grid.header.push_back(heading(loop.text("run")));
    grid.rows.front().push_back({.text = loop.text("start") + ", " + loop.text("level"), .is_number = true});
  }
  Line bounds{{"Limited by"}};
  for (const Row& loop : loops)
    bounds.push_back({.text = loop.text("bound").empty() ? "–" : loop.text("bound"), .is_number = true});
  if (std::ranges::any_of(loops, [](const Row& loop) { return !loop.text("bound").empty(); }))
    grid.rows.push_back(std::move(bounds));
  for (const Figure& figure : figures) {
    Line line{{figure.label}};
    for (const Row& loop : loops)
      line.push_back(quantity(loop.real(figure.column), figure.unit, figure.basis));
    if (!std::ranges::all_of(line, is_absent, &Text::value)) grid.rows.push_back(std::move(line));
  }
  return grid;
}

Text samples_cell(double samples, double all_samples) {
  if (!(samples > 0)) return {.is_number = true};
  return share(100 * samples / all_samples);
}

Grid source_grid(const Tables& tables, const Row& loop, const std::vector<Row>& listing) {
  std::map<std::int64_t, double> samples_of_line;
  for (const Row& row : listing) {
    if (!is_absent(row.real("line"))) samples_of_line[std::llround(row.real("line"))] += row.real("samples");
  }
  Grid grid{.header = {heading("% of loop"), heading("Line"), {loop.text("file")}}};
  for (const Row& row : where(tables.rows_of_run("sources", loop.text("run")), "file", loop.text("file"))) {
    const double line = row.real("line");
    if (line < loop.real("first_line") - 2 || line > loop.real("last_line") + 2 || grid.rows.size() > 80)
      continue;
    grid.rows.push_back(
        {samples_cell(samples_of_line[row.integer("line")], loop.real("samples")),
         {.text = std::to_string(row.integer("line")), .style = Style::muted, .is_number = true},
         {row.text("text"), Style::listing}});
  }
  return grid;
}

Fold listing_fold(const Row& loop, const std::vector<Row>& listing) {
  Grid grid{.header = {heading("% of loop", "Samples tend to land on the instruction after a slow one."),
                       heading("Line"),
                       {"Address"},
                       {"Instruction"}}};
  for (const Row& row : listing | std::views::take(most_listed_instructions)) {
    grid.rows.push_back(
        {samples_cell(row.real("samples"), loop.real("samples")),
         {.text = is_absent(row.real("line")) ? "" : fmt::to_string(row.real("line")), .is_number = true},
         {row.text("address")},
         {row.text("instruction"), Style::listing}});
  }
  const std::string part =
      grid.rows.size() < listing.size() ? fmt::format("The first {} of ", grid.rows.size()) : "";
  return {"", {{fmt::format("{}{} instructions, in {}", part, listing.size(), loop.text("run"))}}, {grid}};
}

std::vector<Row> rows_of_loop(const Tables& tables, std::string_view table, const Row& loop) {
  std::vector<Row> rows =
      tables.find(table) ? tables.at(table).rows_where("start", loop.text("start")) : std::vector<Row>();
  return where(where(std::move(rows), "run", loop.text("run")), "module", loop.text("module"));
}

std::vector<Block> advice_blocks(const Row& loop, const Row& estimate) {
  const double speedup = loop.real("speedup_expected");
  const double of_run = speedup_by_saving(share_saved(estimate.real("affected_elapsed_pct") / 100, speedup));
  const bool can_vectorise = estimate.text("obstacle").empty();
  const char* const lead = speedup < worthwhile_speedup ? "Not worth vectorising: "
                           : can_vectorise              ? "If vectorised: "
                                                        : "If rebuilt: ";
  std::vector<Block> blocks{Paragraph{{{lead, Style::strong},
                                       quantity(speedup, "x", Basis::predicted),
                                       {fmt::format(" for the loop ({:.2f} to {:.2f}), and ",
                                                    loop.real("speedup_low"), loop.real("speedup_high"))},
                                       quantity(of_run, "x", Basis::predicted),
                                       {" for the whole run. " + estimate.text("explanation")}}}};
  if (!estimate.text("suggestion").empty())
    blocks.emplace_back(Paragraph{{{"What to try: ", Style::strong}, {estimate.text("suggestion")}}});
  if (!estimate.text("caveats").empty()) blocks.emplace_back(remark(estimate.text("caveats")));
  return blocks;
}

Fold loop_fold(const Tables& tables, const MatchedItem& item) {
  std::vector<Row> loops;
  for (const Row& run : tables.rows("runs")) {
    if (item.by_run.contains(run.text("run")))
      loops.push_back(rows_of_loop(tables, "loops", item.by_run.at(run.text("run"))).at(0));
  }
  const Row loop = loops.back();
  Fold fold{
      loop_anchor(item.match),
      {{loop_name(loop) + " ", Style::strong},
       code_name(loop.text("function")),
       {fmt::format(" · {:.1f}% of {}", item.latest.real("coverage_pct"), loop.text("run")), Style::muted}}};
  std::string about = fmt::format("Memory streams in {}: {}.", loop.text("run"), streams_text(loop));
  if (!loop.text("inlined_at").empty())
    about += fmt::format(" From {}, inlined at {}.", loop.text("source_function"), loop.text("inlined_at"));
  if (!loop.text("hottest_callee").empty())
    about += fmt::format(" Its hottest callee is {}.", loop.text("hottest_callee"));
  if (!loop.text("note").empty()) about += fmt::format(" The model notes: {}.", loop.text("note"));
  for (const Row& estimate : rows_of_loop(tables, "loop_estimates", loop))
    fold.blocks = advice_blocks(loop, estimate);
  fold.blocks.emplace_back(remark(about));
  fold.blocks.emplace_back(machine_loops_grid(evenly_spaced(loops, most_runs_in_charts)));

  const std::vector<Row> listing = rows_of_loop(tables, "listings", loop);
  if (Grid source = source_grid(tables, loop, listing); !source.rows.empty())
    fold.blocks.emplace_back(std::move(source));
  if (!listing.empty()) fold.blocks.emplace_back(listing_fold(loop, listing));
  return fold;
}

}  // namespace

Section loops_section(const Tables& tables) {
  Section section{"loops", "Loops"};
  const auto matters = [](const Row& row) {
    return row.real("coverage_pct") >= 0.1 || row.real("callee_pct") >= 1;
  };
  const std::vector<MatchedItem> items = matched_items(tables, "matched_loops", 100, matters);
  if (items.empty()) return section;
  std::set<std::int64_t> detailed;
  for (const MatchedItem& item : detailed_loops(tables)) detailed.insert(item.match);
  const auto describe = [&](const MatchedItem& item) {
    const Row& loop = item.latest;
    return Line{
        {.text = loop_name(loop), .link = detailed.contains(item.match) ? loop_anchor(item.match) : ""},
        code_name(loop.text("function")),
        {rows_of_loop(tables, "loops", loop).at(0).text("bound")},
        number(loop.real("vector_pct"), 0),
        quantity(loop.real("speedup_expected"), "x", Basis::predicted),
        quantity(loop.real("speedup_full_vector"), "x", Basis::bound)};
  };
  const Line header{
      {"Loop"},
      {"Function"},
      heading("Limited by", "In the last run that has the loop.", false),
      heading("Packed (%)",
              "Vector instructions, of those that could be; in the last run that has the loop."),
      heading("Expected",
              "Speedup of the loop itself from vectorising it, given its dependences, trips and data."),
      heading("If fully vectorised",
              "Speedup of the loop itself, with its data in L1; in the last run that has it.")};
  section.blocks = folded_after(items, "loops", [&](const std::vector<MatchedItem>& part) {
    return side_by_side(part, shown_runs(tables, "loops", most_runs_in_tables), header, describe,
                        {{"Own time (%)", "coverage_pct", share},
                         {"Own time (s, all threads)", "self_s", seconds_cell},
                         {"In called functions (%)", "callee_pct", share}});
  });
  section.blocks.insert(section.blocks.begin(), remark("Source loops, matched across runs and builds. Own "
                                                       "time leaves out inner loops and called functions."));
  return section;
}

Section loop_details_section(const Tables& tables) {
  Section section{"loop-details", "Loops in detail"};
  for (const MatchedItem& item : detailed_loops(tables)) section.blocks.emplace_back(loop_fold(tables, item));
  return section;
}

}  // namespace headroom::report
