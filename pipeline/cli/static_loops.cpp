#include "pipeline/cli/static_loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/base/error.hpp"
#include "analysis/loops/loop_tables.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/runs/tidy_name.hpp"
#include "io/binary/cpu_models.hpp"
#include "io/binary/debug_search.hpp"
#include "io/binary/function_index.hpp"
#include "io/binary/pipeline_model.hpp"
#include "io/text/letter_case.hpp"
#include "stages/code_analyzer.hpp"

namespace headroom {
namespace {

ElfFile open_for_loops(const StaticLoopsRequest& request) {
  ElfFile file = with_debug_files(ElfImage(request.binary));
  const std::string path = request.binary.string();
  const std::string architecture = file.architecture();
  if (architecture != "x86_64" && architecture != "aarch64")
    throw InputError("{} holds {} code; only x86-64 and AArch64 can be analysed", path, architecture);
  if (file.image().is_relocatable())
    throw InputError("{} is an object file; link it into a program or a shared library first", path);
  for (const auto& cpu : {request.cpu, request.target})
    if (cpu && !make_pipeline_model(architecture, *cpu))
      throw InputError("{} holds {} code, which {} does not run; name a CPU of that architecture", path,
                       architecture, cpu->name);
  return file;
}

std::string shown_function_name(const FunctionSymbol& function) {
  return function.symbol.empty() ? fmt::format("0x{:x}", function.begin) : demangle(function.symbol);
}

/// 2 for the name itself, with or without scopes, suffixes and Fortran's underscore; 1 for a part of it; else
/// 0.
int name_match(const FunctionSymbol& function, const std::string& wanted) {
  const std::string name = lower_case(shown_function_name(function));
  const std::string plain = "::" + name.substr(0, name.find('.'));
  const std::string folded = lower_case(wanted);
  const bool is_as_shown = lower_case(tidy_name(shown_function_name(function))) == folded;
  if (function.symbol == wanted || name == folded || is_as_shown || plain.ends_with("::" + folded) ||
      plain == "::" + folded + "_")
    return 2;
  return name.find(folded) != std::string::npos ? 1 : 0;
}

std::vector<FunctionSymbol> requested_functions(const ElfFile& file, const StaticLoopsRequest& request) {
  std::vector<FunctionSymbol> functions = file.functions().all(request.report_search);
  const auto has_code = [&](const FunctionSymbol& function) {
    return !file.image().bytes_at(function.begin).empty();
  };
  if (std::ranges::none_of(functions, has_code))
    throw InputError("{} holds no code; it may be cut short, or hold only debug information",
                     request.binary.string());
  if (!request.function) return functions;
  int best = 1;
  for (const FunctionSymbol& function : functions)
    best = std::max(best, name_match(function, *request.function));
  std::erase_if(functions, [&](const FunctionSymbol& function) {
    return name_match(function, *request.function) < best;
  });
  if (functions.empty())
    throw InputError(
        "{} has no function named '{}'; it may have been inlined, or the symbols stripped. Leave out "
        "--function to see all loops",
        request.binary.string(), *request.function);
  return functions;
}

/// Sums up the bytes that gave no instructions.
struct UnreadTally {
  double bytes = 0;
  std::uint64_t functions = 0;
  std::pair<double, std::string> worst;

  void add(const FunctionSymbol& function, const UnreadCode& unread) {
    if (unread.ranges.empty() && !unread.has_dead_end) return;
    double own_bytes = 0;
    for (const AddressRange& range : unread.ranges) own_bytes += static_cast<double>(range.size());
    if (functions++ == 0 || own_bytes > worst.first) worst = {own_bytes, shown_function_name(function)};
    bytes += own_bytes;
  }

  void report(const StaticLoopsRequest& request, double code_bytes, Diagnostics& diagnostics) const {
    if (functions == 0) return;
    diagnostics.add(
        Severity::warning, "unread_code",
        fmt::format("{}: {:.3g}% of the code was not read: {:.0f} bytes in {}{}. They are data or cannot be "
                    "decoded, and any loop that runs through them is missing",
                    request.binary.string(), 100 * bytes / code_bytes, bytes,
                    functions > 1 ? fmt::format("{} functions, most of all in ", functions) : "",
                    worst.second),
        functions);
  }
};

/// Sums up the code that lacks names, or whose debug information cannot be read.
struct LostNamesTally {
  struct Loss {
    double bytes = 0;
    std::uint64_t functions = 0;
  };
  Loss unnamed;
  std::map<std::string, Loss> unreadable;  ///< by problem

  void add(const FunctionSymbol& function, const CompileUnit& unit) {
    const auto add_to = [&](Loss& loss) {
      loss.bytes += static_cast<double>(function.end - function.begin);
      ++loss.functions;
    };
    if (function.symbol.empty()) add_to(unnamed);
    if (!unit.problem.empty()) add_to(unreadable[unit.problem]);
  }

  void report(const DebugFiles& files, double code_bytes, Diagnostics& diagnostics) const {
    constexpr double tolerated_unnamed_pct = 10;
    const double unnamed_pct = 100 * unnamed.bytes / code_bytes;
    const bool lacks_names = unnamed_pct > tolerated_unnamed_pct;
    if (lacks_names) {
      diagnostics.add(Severity::warning, "missing_symbols",
                      fmt::format("{:.0f}% of the code is in functions of {} that have no names{}",
                                  unnamed_pct, files.original, how_to_get_symbols(files)),
                      unnamed.functions);
    }
    for (const auto& [problem, loss] : unreadable) {
      if (lacks_names && problem == files.problem) continue;
      diagnostics.add(Severity::warning, "unreadable_debug_info",
                      fmt::format("{:.3g}% of the code lacks source lines, inlined functions or flags: {}",
                                  100 * loss.bytes / code_bytes, problem),
                      loss.functions);
    }
  }
};

/// Calls `visit(analyzer, function, code, loop_index)`.
void for_each_requested_loop(const ElfFile& file, const StaticLoopsRequest& request, Diagnostics& diagnostics,
                             const auto& visit) {
  const std::vector<FunctionSymbol> functions = requested_functions(file, request);
  const auto bytes_of = [](const FunctionSymbol& function) {
    return static_cast<double>(function.end - function.begin);
  };
  double code_bytes = 0;
  for (const FunctionSymbol& function : functions) code_bytes += bytes_of(function);

  CodeAnalyzer analyzer(file);
  UnreadTally unread;
  LostNamesTally lost_names;
  double bytes_done = 0;
  for (const FunctionSymbol& function : functions) {
    request.report_analysis(bytes_done / code_bytes);
    if (analyzer.owner_of(function.begin) == function.begin) {
      const FunctionCode code = analyzer.analyse(function.begin);
      unread.add(function, code.unread);
      lost_names.add(function, code.unit);
      for (std::size_t index = 0; index < code.loops.size(); ++index) {
        const double share = static_cast<double>(index) / static_cast<double>(code.loops.size());
        request.report_analysis((bytes_done + share * bytes_of(function)) / code_bytes);
        visit(analyzer, function, code, index);
      }
    }
    bytes_done += bytes_of(function);
  }
  unread.report(request, code_bytes, diagnostics);
  lost_names.report(file.debug_files(), code_bytes, diagnostics);
}

StaticLoopRow static_loop_row(const std::string& module, const FunctionSymbol& function,
                              const FunctionCode& code, const Loop& loop, const Cpu& cpu,
                              const LoopCost& cost) {
  Texts calls;
  for (const SourceSpan& call : loop.inlined_at) calls.push_back(source_text(call));
  Texts ranges;
  for (const AddressRange& range : loop.own_ranges)
    ranges.push_back(fmt::format("{:x}-{:x}", range.begin, range.end));
  const auto cycles_if = [&](WhatIf what_if) { return cost.cycles_if[static_cast<std::size_t>(what_if)]; };
  return {.module = module,
          .function = shown_function_name(function),
          .symbol = function.symbol,
          .source = source_text(loop.source),
          .inlined_at = fmt::format("{}", fmt::join(calls, " ")),
          .start = fmt::format("{:x}", loop.header),
          .parent = loop.parent < 0
                        ? ""
                        : fmt::format("{:x}", code.loops[static_cast<std::size_t>(loop.parent)].header),
          .ranges = fmt::format("{}", fmt::join(ranges, " ")),
          .level = std::string(loop_level_names[static_cast<std::size_t>(loop.level)]),
          .instructions = loop.instructions,
          .calls = loop.calls,
          .paths = loop.paths,
          .vector_pct = cost.vector_pct,
          .vector_efficiency_pct = cost.vector_efficiency_pct,
          .array_access_pct = cost.array_access_pct,
          .streams_invariant = cost.streams.invariant,
          .streams_unit = cost.streams.unit,
          .streams_constant = cost.streams.constant,
          .streams_unknown = cost.streams.unknown,
          .streams_indirect = cost.streams.indirect,
          .cpu = cpu.name,
          .cycles = cost.cycles,
          .cycles_no_scalar_int = cycles_if(WhatIf::no_scalar_int),
          .speedup_no_scalar_int = cost.cycles / cycles_if(WhatIf::no_scalar_int),
          .cycles_fp_vector = cycles_if(WhatIf::fp_vector),
          .speedup_fp_vector = cost.cycles / cycles_if(WhatIf::fp_vector),
          .cycles_full_vector = cycles_if(WhatIf::full_vector),
          .speedup_full_vector = cost.cycles / cycles_if(WhatIf::full_vector),
          .cycles_fp_only = cycles_if(WhatIf::fp_only),
          .speedup_fp_only = cost.cycles / cycles_if(WhatIf::fp_only),
          .compiler = code.unit.compiler,
          .flags = code.unit.flags,
          .note = cost.note};
}

std::vector<Cpu> cpus_to_try(const ElfFile& file, const StaticLoopsRequest& request) {
  if (request.cpu) return {*request.cpu};
  if (file.architecture() == "x86_64") return {cpu_named("x86-64-v3"), cpu_named("x86-64-v4")};
  return {cpu_named("neoverse-v1"), cpu_named("neoverse-v2")};
}

}  // namespace

Table static_loops(const StaticLoopsRequest& request, Diagnostics& diagnostics) {
  const ElfFile file = open_for_loops(request);
  const std::vector<Cpu> cpus = cpus_to_try(file, request);
  for (const auto& cpu : {request.cpu, request.target})
    if (const std::string doubt = cpu ? doubt_about_model(*cpu) : ""; !doubt.empty())
      diagnostics.add(Severity::warning, "other_core_modelled", doubt);
  std::vector<StaticLoopRow> rows;
  for_each_requested_loop(file, request, diagnostics,
                          [&](CodeAnalyzer& analyzer, const FunctionSymbol& function,
                              const FunctionCode& code, std::size_t index) {
                            const auto cost_on = [&](const Cpu& cpu) {
                              return analyzer.cost(code.entry, index, cpu, request.target.value_or(cpu));
                            };
                            const Cpu* cpu = &cpus.front();
                            LoopCost cost = cost_on(*cpu);
                            if (is_absent(cost.cycles) && !is_absent(cost_on(cpus.back()).cycles)) {
                              cpu = &cpus.back();
                              cost = cost_on(*cpu);
                            }
                            rows.push_back(static_loop_row(request.binary.filename(), function, code,
                                                           code.loops[index], *cpu, cost));
                          });
  return rows;
}

Table static_listing(const StaticLoopsRequest& request, Diagnostics& diagnostics) {
  std::vector<StaticListingRow> rows;
  for_each_requested_loop(
      open_for_loops(request), request, diagnostics,
      [&](CodeAnalyzer& analyzer, const FunctionSymbol&, const FunctionCode& code, std::size_t index) {
        const Loop& loop = code.loops[index];
        for (const ListingLine& line : analyzer.listing(code.entry, index)) {
          const SourceSpan place{.file = line.source_line != 0 ? loop.source.file : "",
                                 .first_line = line.source_line,
                                 .last_line = line.source_line};
          rows.push_back({.start = fmt::format("{:x}", loop.header),
                          .address = fmt::format("{:x}", line.address),
                          .source = source_text(place),
                          .instruction = line.text});
        }
      });
  return rows;
}

}  // namespace headroom
