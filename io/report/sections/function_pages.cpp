#include <algorithm>
#include <map>

#include "analysis/code/source_place.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/source_listing.hpp"

// What the page of a function has besides the figures and calls of the FunctionIndex.

namespace headroom::report {
namespace {

/// The rows of one run about one function.
struct FunctionRows {
  std::vector<FunctionRow> symbols;    ///< with its clones
  std::vector<LineRow> lines;          ///< in its machine code
  std::vector<LineRow> inlined_lines;  ///< its own, where it was inlined
  std::vector<InstructionRow> instructions;
  std::vector<FunctionRankRow> ranks;
  std::vector<MatchedLoopRow> loops;
  std::vector<MpiSiteRow> sites;
  std::vector<DelayRow> delays;
  std::vector<WallPlaceRow> wall_places;
  std::vector<LibraryCallRow> library_calls;
};

std::map<std::size_t, FunctionRows> rows_by_function(const ShownRun& shown) {
  std::map<std::size_t, FunctionRows> all;
  const auto deal = [&]<class Row>(std::vector<Row> FunctionRows::* list, std::vector<Row> rows,
                                   std::string Row::* name) {
    for (Row& row : rows) {
      std::string module;
      std::string qualifier;
      if constexpr (requires { row.module; }) module = row.module;
      if constexpr (requires { row.qualifier; }) qualifier = name == &Row::function ? row.qualifier : "";
      if (const auto function =
              shown.places.functions().find(shown.run.run, qualified_name(row.*name, qualifier), module))
        (all[*function].*list).push_back(std::move(row));
    }
  };
  deal(&FunctionRows::symbols, shown.rows<FunctionRow>(), &FunctionRow::function);
  deal(&FunctionRows::lines, shown.rows<LineRow>(), &LineRow::function);
  deal(&FunctionRows::inlined_lines, shown.rows<LineRow>(), &LineRow::inlined_function);
  deal(&FunctionRows::instructions, shown.rows<InstructionRow>(), &InstructionRow::function);
  deal(&FunctionRows::ranks, shown.rows<FunctionRankRow>(), &FunctionRankRow::function);
  deal(&FunctionRows::loops, notable_loops(shown.tables, shown.run.run), &MatchedLoopRow::function);
  deal(&FunctionRows::sites, shown.rows<MpiSiteRow>(), &MpiSiteRow::function);
  deal(&FunctionRows::delays, shown.rows<DelayRow>(), &DelayRow::function);
  deal(&FunctionRows::wall_places, shown.rows<WallPlaceRow>(), &WallPlaceRow::function);
  deal(&FunctionRows::library_calls, shown.rows<LibraryCallRow>(), &LibraryCallRow::function);
  return all;
}

double own_pct_of(const FunctionRows& function) {
  double pct = 0;
  for (const FunctionRow& symbol : function.symbols) pct += or_zero(symbol.self_pct);
  if (function.symbols.empty()) {
    for (const LineRow& line : function.inlined_lines) pct += or_zero(line.self_pct);
  }
  return pct;
}

/// Each of the function's own lines has the time of the code that is inlined at it too.
Section function_source(const FunctionRows& function, Listings& listings) {
  const bool is_inlined = function.symbols.empty();
  const std::vector<LineRow>& lines = is_inlined ? function.inlined_lines : function.lines;
  const auto file_of = is_inlined ? &LineRow::file : &LineRow::outer_file;
  const auto line_of = is_inlined ? &LineRow::line : &LineRow::outer_line;
  const std::string file = !lines.empty() && !(lines.front().*file_of).empty() ? lines.front().*file_of
                           : is_inlined                                        ? ""
                                        : function.symbols.front().file;
  std::int64_t first = INT32_MAX;
  std::int64_t last = 0;
  for (const FunctionRow& symbol : function.symbols) {
    const std::optional<SourceRange> range = source_range(symbol.source);
    if (!range || range->file != base_name(file)) continue;
    first = std::min(first, range->first_line);
    last = std::max(last, range->last_line);
  }
  std::map<std::int64_t, LineTime> times;
  for (const LineRow& row : lines) {
    const std::int64_t line = line_number(row.*line_of);
    if (row.*file_of != file || line == 0) continue;
    times[line] = {times[line].pct + 100 * row.self_pct / own_pct_of(function),
                   or_zero(times[line].seconds) + row.self_s};
    first = std::min(first, line);
    last = std::max(last, line);
  }
  return listings.source(file, first - 1, last + 1, times, "function");
}

/// Those that the source does not show: inlined lines, or all if there is no source text.
Section hottest_lines(const ShownRun& shown, const FunctionRows& function, const Listings& listings,
                      bool has_source) {
  constexpr std::size_t most_lines = 12;
  std::vector<LineRow> lines = function.lines;
  if (has_source) std::erase_if(lines, [](const LineRow& row) { return row.inlined_function.empty(); });
  const ShownRun brief = shown.with_room(most_lines);
  const Grid grid =
      brief.grid("", lines,
                 {{"Line"},
                  heading("% of function"),
                  heading("Time (s)"),
                  {"Inlined from"},
                  heading("At line"),
                  {"Text"}},
                 [&](const LineRow& row) -> Line {
                   const std::int64_t line = line_number(row.line);
                   const bool is_inlined = !row.inlined_function.empty();
                   return {{line == 0 ? "none" : fmt::format("{}:{}", base_name(row.file), line)},
                           share(100 * row.self_pct / own_pct_of(function)),
                           seconds_cell(row.self_s),
                           shown.function(row.inlined_function, row.module),
                           number(is_inlined ? row.outer_line : absent, 0),
                           {std::string(trimmed(listings.text_at(row.file, line)))}};
                 });
  return {"lines", has_source ? "The hottest inlined lines" : "The hottest lines", {grid}};
}

Section function_instructions(const FunctionRows& function, Listings& listings) {
  std::vector<Listings::Instruction> all;
  all.reserve(function.instructions.size());
  for (const InstructionRow& row : function.instructions)
    all.push_back({as_real(row.samples), row.address, row.instruction, row.source});
  return listings.instructions(all, "function");
}

/// The sum of the function's clones on each rank.
Section function_ranks(const FunctionRows& function) {
  std::map<std::int64_t, double> seconds_of_rank;
  for (const FunctionRankRow& row : function.ranks) seconds_of_rank[row.rank] += row.self_s;
  if (seconds_of_rank.size() < 2) return {};
  std::vector<FunctionRankRow> rows;
  rows.reserve(seconds_of_rank.size());
  for (const auto& [rank, seconds] : seconds_of_rank) rows.push_back({.rank = rank, .self_s = seconds});
  return {"by-rank",
          "Time by rank",
          {Charts{{rank_chart("Own time", rows, {{"own time", &FunctionRankRow::self_s}})}}}};
}

Section function_contents(const ShownRun& shown, const FunctionRows& function, const std::string& name) {
  Section section{"contents", "In this function"};
  if (const std::string region = shown.places.region(name); !region.empty())
    section.blocks.emplace_back(
        Paragraph{{{"It is the body of "}, {.text = "an OpenMP region", .link = region}, {"."}}});
  const ShownRun brief = shown.with_room(20);
  if (!function.loops.empty()) section.blocks.emplace_back(loops_grid(brief, "Loops", function.loops));
  section.blocks.insert(section.blocks.end(),
                        {library_calls_grid(brief, function.library_calls), sites_grid(brief, function.sites),
                         delays_grid(brief, function.delays), wall_places_grid(brief, function.wall_places)});
  std::erase_if(section.blocks, [](const Block& block) {
    return std::holds_alternative<Grid>(block) && std::get<Grid>(block).rows.empty();
  });
  return section;
}

}  // namespace

std::vector<Section> function_pages(const ShownRun& shown) {
  const std::map<std::size_t, FunctionRows> by_function = rows_by_function(shown);
  std::vector<std::pair<std::size_t, double>> by_weight;  // the largest take the room first
  for (const auto& [number, rows] : by_function) {
    const double total_pct = rows.symbols.empty() ? 0 : or_zero(rows.symbols.front().total_pct);
    by_weight.emplace_back(number, own_pct_of(rows) + total_pct / 10);
  }
  std::ranges::stable_sort(by_weight, std::greater{}, &std::pair<std::size_t, double>::second);

  Listings listings(shown, 0.6);
  std::vector<Section> sections;
  for (const auto& [number, weight] : by_weight | std::views::take(1200 / shown.detailed_runs)) {
    const FunctionRows& function = by_function.at(number);
    Section source = function_source(function, listings);
    const bool has_source = !source.blocks.empty();
    add_to_page(function_page(number),
                {std::move(source), hottest_lines(shown, function, listings, has_source),
                 function_contents(shown, function, shown.places.functions().index().functions[number].name),
                 function_ranks(function), function_instructions(function, listings)},
                sections);
  }
  return sections;
}

}  // namespace headroom::report
