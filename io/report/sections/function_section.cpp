#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/code/source_place.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/side_by_side.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_detailed_functions = 10;

/// The source text of one run, by file and line.
using SourceText = std::map<std::pair<std::string, std::int64_t>, std::string>;

SourceText source_text_of(const Tables& tables, const std::string& run) {
  SourceText text;
  for (const SourceRow& row : tables.rows<SourceRow>(run)) text[{row.file, row.line}] = row.text;
  return text;
}

template <class Row>
std::vector<Row> rows_of_function(const Tables& tables, const FunctionRow& function) {
  std::vector<Row> rows = tables.rows_where(function.run, &Row::function, function.function);
  std::erase_if(rows, [&](const Row& row) {
    return row.symbol != function.symbol || row.module != function.module ||
           row.qualifier != function.qualifier;
  });
  return rows;
}

Text quiet_share(double pct) { return pct > 0 ? share(pct) : Text{.is_number = true}; }

/// Each line of the function with the time of all code that it stands for, and below it the inlined lines.
Grid lines_grid(const std::vector<LineRow>& lines, const FunctionRow& function, const SourceText& source) {
  constexpr std::size_t most_lines = 60;
  std::map<std::int64_t, std::vector<LineRow>> by_outer_line;
  const auto line_number = [](double line) { return std::llround(std::fmax(line, 0)); };
  for (const LineRow& row : lines) {
    const std::int64_t outer = line_number(row.outer_line);
    if (by_outer_line.size() < most_lines || by_outer_line.contains(outer))
      by_outer_line[outer].push_back(row);
  }
  Grid grid{.header = {{"Line"}, heading("% of function"), heading("Time (s)"), {function.source}}};
  const auto add = [&](std::size_t depth, std::string label, const std::vector<LineRow>& rows,
                       const std::string& file, std::int64_t line) {
    double pct = 0;
    double seconds = 0;
    for (const LineRow& row : rows) {
      pct += row.self_pct;
      seconds += row.self_s;
    }
    const auto text = source.find({file, line});
    grid.rows.push_back({{std::move(label), Style::muted},
                         share(100 * pct / function.self_pct),
                         quantity(seconds, "s"),
                         {text != source.end() ? text->second
                          : depth > 0          ? rows.front().inlined_function
                                               : "",
                          Style::listing}});
    grid.tree.push_back({depth});
  };
  for (const auto& [outer, rows] : by_outer_line) {
    add(0, outer == 0 ? "none" : std::to_string(outer), rows, rows.front().outer_file, outer);
    for (const LineRow& row : rows | std::views::take(5)) {
      const std::string& file = row.file;
      if (!row.inlined_function.empty())
        add(1, fmt::format("{}:{}", base_name(file), line_number(row.line)), {row}, file,
            line_number(row.line));
    }
  }
  return grid;
}

/// Of a long function, the stretch of instructions that holds most samples.
Fold instructions_fold(const std::vector<InstructionRow>& rows, const FunctionRow& function) {
  const std::size_t shown = std::min<std::size_t>(rows.size(), 500);
  const Reals samples = reals_of(rows, &InstructionRow::samples);
  std::size_t first = 0;
  double gained = 0;
  double most_gained = 0;
  for (std::size_t start = 1; start + shown <= rows.size(); ++start) {
    gained += samples[start + shown - 1] - samples[start - 1];
    if (gained > most_gained) first = start;
    most_gained = std::max(most_gained, gained);
  }
  Grid grid{.header = {heading("% of function", "Samples tend to land on the instruction after a slow one."),
                       {"Address"},
                       {"Instruction"},
                       {"Source"}}};
  for (const InstructionRow& row : rows | std::views::drop(first) | std::views::take(shown)) {
    grid.rows.push_back({quiet_share(100 * as_real(row.samples) / as_real(function.samples)),
                         {row.address},
                         {row.instruction, Style::listing},
                         {row.source}});
  }
  return {"",
          {{shown < rows.size() ? fmt::format("The hottest {} of {} instructions", shown, rows.size())
                                : fmt::format("{} instructions", shown)}},
          {grid}};
}

/// More than are shown, since some have neither lines nor instructions.
auto detailed_functions(const Tables& tables) {
  const auto matters = [](const MatchedFunctionRow& row) { return row.self_pct >= 1; };
  return matched_items<MatchedFunctionRow>(tables, 4 * most_detailed_functions, matters);
}

}  // namespace

std::set<std::string> runs_of_detailed_functions(const Tables& tables) {
  std::set<std::string> runs;
  for (const auto& item : detailed_functions(tables)) runs.insert(item.latest.run);
  return runs;
}

Section function_details_section(const Tables& tables) {
  Section section{"function-details", "Functions in detail"};
  std::map<std::string, SourceText> source_of_run;
  for (const auto& item : detailed_functions(tables)) {
    const std::string& run = item.latest.run;
    const std::vector<FunctionRow> functions =
        tables.rows_where(run, &FunctionRow::module, item.latest.module);
    // Its hottest clone, if the compiler made any.
    const auto function = std::ranges::find_if(functions, [&](const FunctionRow& row) {
      return row.function.starts_with(item.latest.function) && row.source == item.latest.source &&
             row.qualifier == item.latest.qualifier;
    });
    if (function == functions.end() || section.blocks.size() == most_detailed_functions) continue;

    Fold fold{fmt::format("function-{}", item.match),
              {code_name(qualified_name(function->function, function->qualifier)),
               {fmt::format(" · {:.1f}% of {}", function->self_pct, run), Style::muted}}};
    if (!source_of_run.contains(run)) source_of_run[run] = source_text_of(tables, run);
    if (const auto lines = rows_of_function<LineRow>(tables, *function); !lines.empty())
      fold.blocks.emplace_back(lines_grid(lines, *function, source_of_run[run]));
    if (const auto instructions = rows_of_function<InstructionRow>(tables, *function); !instructions.empty())
      fold.blocks.emplace_back(instructions_fold(instructions, *function));
    if (!fold.blocks.empty()) section.blocks.emplace_back(std::move(fold));
  }
  return section;
}

}  // namespace headroom::report
