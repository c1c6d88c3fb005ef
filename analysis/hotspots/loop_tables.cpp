#include "analysis/hotspots/loop_tables.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "analysis/hotspots/profile_metrics.hpp"
#include "analysis/model/source_place.hpp"
#include "analysis/model/text.hpp"

namespace headroom {
namespace {

std::string address_text(std::uint64_t address) { return fmt::format("{:x}", address); }

std::vector<Column> loop_columns() {
  return {
      text_column("module", "base name of the binary"),
      text_column("function", "the function that holds its machine code"),
      text_column("source", "file and lines"),
      text_column("start", "ELF address of its header, in hex"),
      text_column("level", "single, innermost, inbetween or outermost"),
      integer_column("samples", "", "in its own instructions, without child loops and callees"),
      real_column("self_s", "s", "in its own instructions, over all threads"),
      real_column("coverage_pct", "%", "self_s, as a share of all sampled time"),
      real_column("vector_pct", "%", "packed instructions, of those that could be packed"),
      real_column("speedup_full_vector", "x", "upper bound for the loop, if fully vectorised"),
      real_column("speedup_fp_vector", "x", "upper bound with only its arithmetic vectorised"),
      real_column("speedup_no_scalar_int", "x", "upper bound without scalar integer instructions"),
      real_column("speedup_fp_only", "x", "upper bound with only its floating-point arithmetic"),
      real_column("speedup_expected", "x", "estimate for the loop, if vectorised"),
      real_column("speedup_low", "x", "lower end of the estimate's range"),
      real_column("speedup_high", "x", "upper end of the estimate's range"),
      text_column("bound", "what limits it"),
      real_column("trips", "", "iterations of the machine loop in one instance"),
      real_column("elapsed_pct", "%", "its own time on the thread that runs it longest, of the elapsed time"),
      real_column("callee_s", "s", "in functions that its own instructions call"),
      real_column("callee_pct", "%", "callee_s, as a share of all sampled time"),
      text_column("hottest_callee", "the called function with most of that time"),
      text_column("hottest_callee_category", "as in configs/categories.toml"),
      real_column("total_s", "s", "with child loops and callees"),
      real_column("total_pct", "%", "total_s, as a share of all sampled time"),
      real_column("paths", "", "through one iteration"),
      integer_column("instructions", "", "its own"),
      integer_column("calls", "", "call instructions among them"),
      real_column("cycles", "", "of one iteration in the pipeline model, with all data in L1"),
      real_column("vector_efficiency_pct", "%", "bits used, of the widest vector"),
      real_column("array_access_pct", "%", "as in the metric of that name"),
      real_column("streams_invariant", "", "memory streams with a fixed address"),
      real_column("streams_unit", "", "contiguous ones"),
      real_column("streams_constant", "", "those with another known stride"),
      real_column("streams_unknown", "", "those with a stride known only at run time"),
      real_column("streams_indirect", "", "those whose address is loaded or irregular"),
      text_column("note", "why a figure of the model is absent, or what it leaves out"),
      text_column("parent", "`start` of the loop around it"),
      text_column("file", "the source file's path as compiled"),
      real_column("first_line", "", "in that file"),
      real_column("last_line", "", "in that file"),
      text_column("source_function", "the function that holds those lines, inlined or not"),
      text_column("inlined_at", "the calls through which that was inlined, innermost first"),
      real_column("function_line", "", "first line of `function`, if it is in the same file"),
      integer_column("ordinal", "", "its place among the loops that `function` has from `source_function`"),
      integer_column("siblings", "", "their number"),
      text_column("category", "of `function`"),
      text_column("symbol", "`function`, mangled"),
      text_column("build_id", "of the module"),
      qualifier_column(),
  };
}

std::vector<Cell> loop_cells(const LoopProfile& row, const ProfileScale& scale) {
  const Loop& loop = row.loop;
  const LoopCost& cost = row.cost;
  const FunctionPlace& function = row.function;
  Texts call_sites(loop.inlined_at.size());
  std::ranges::transform(loop.inlined_at, call_sites.begin(), source_text);
  // clang-format off
  return {function.module, function.name, source_text(loop.source),
          row.label.empty() ? address_text(loop.header) : row.label,
          loop_level_names[static_cast<std::size_t>(loop.level)],
          row.samples, scale.seconds(row.self), scale.percent(row.self), cost.vector_pct,
          loop_speedup(cost, WhatIf::full_vector), loop_speedup(cost, WhatIf::fp_vector),
          loop_speedup(cost, WhatIf::no_scalar_int), loop_speedup(cost, WhatIf::fp_only),
          row.expected.speedup, row.expected.low, row.expected.high, row.expected.bound, row.trips,
          scale.elapsed_percent(row.longest),
          scale.seconds(row.callee), scale.percent(row.callee), row.hottest_callee,
          row.hottest_callee.empty() ? "" : category_names[index_of(row.hottest_callee_category)],
          scale.seconds(row.total), scale.percent(row.total),
          loop.paths, loop.instructions, loop.calls, cost.cycles, cost.vector_efficiency_pct,
          cost.array_access_pct, cost.streams.invariant, cost.streams.unit, cost.streams.constant,
          cost.streams.unknown, cost.streams.indirect, cost.note,
          row.parent_header == 0 ? "" : address_text(row.parent_header),
          loop.source.file, line_or_absent(loop.source.first_line), line_or_absent(loop.source.last_line),
          loop.source.function, fmt::format("{}", fmt::join(call_sites, ", ")),
          function.source.file == loop.source.file ? line_or_absent(function.source.first_line) : absent,
          row.ordinal, row.siblings,
          category_names[index_of(function.category)], function.symbol, function.build_id, function.qualifier};
  // clang-format on
}

}  // namespace

std::string source_text(const SourceSpan& source) {
  std::string name = base_name(source.file);
  if (source.first_line == 0) return name;
  if (source.last_line <= source.first_line) return fmt::format("{}:{}", name, source.first_line);
  return fmt::format("{}:{}-{}", name, source.first_line, source.last_line);
}

Table loops_table(const Profile& profile) {
  Table table("loops", "The machine loops that have time in or below them", loop_columns());
  const ProfileScale scale(profile);
  for (const LoopProfile& row : profile.loops) table.add_row(loop_cells(row, scale));
  return table;
}

Table listings_table(const Profile& profile) {
  Table table("listings", "The instructions of the hottest loops",
              {text_column("module", "as in `loops`"), text_column("start", "as in `loops`"),
               text_column("address", "ELF address, in hex"), text_column("instruction", "disassembled"),
               real_column("line", "", "in the loop's source file"),
               integer_column("samples", "", "they tend to land on the instruction after a slow one")});
  int loops_left = 20;
  for (const LoopProfile& row : profile.loops) {
    if (row.listing.empty() || loops_left-- <= 0) continue;
    for (const auto& [line, samples] : row.listing) {
      table.add_row({row.function.module, address_text(row.loop.header), address_text(line.address),
                     line.text, line_or_absent(line.source_line), samples});
    }
  }
  return table;
}

}  // namespace headroom
