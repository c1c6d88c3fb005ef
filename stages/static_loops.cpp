#include "stages/static_loops.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "analysis/hotspots/loop_tables.hpp"
#include "analysis/model/error.hpp"
#include "io/binary/cpu_models.hpp"
#include "io/binary/debug_search.hpp"
#include "io/binary/function_index.hpp"
#include "io/binary/pipeline_model.hpp"
#include "io/text/letter_case.hpp"
#include "stages/code_analyzer.hpp"

namespace headroom {
namespace {

ElfFile open_for_loops(const StaticLoopsRequest& request) {
  ElfFile file(request.binary, find_debug_files(request.binary));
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
  if (function.symbol == wanted || name == folded || plain.ends_with("::" + folded) ||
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

std::vector<Column> static_loop_columns() {
  std::vector<Column> columns{
      text_column("module", "The binary"),
      text_column("function", "The function whose code holds the loop"),
      text_column("symbol", "Its mangled name"),
      text_column("source", "File and lines"),
      text_column("inlined_at", "The calls through which those lines were inlined, innermost first"),
      text_column("start", "ELF address of the loop's header, in hex"),
      text_column("parent", "The start of the loop around it"),
      text_column("ranges", "The addresses of its own instructions; ends are exclusive"),
      text_column("level", "single, innermost, inbetween or outermost"),
      integer_column("instructions", "", "Without those of inner loops"),
      integer_column("calls", "", "Call instructions among them"),
      real_column("paths", "", "Ways through one iteration"),
      real_column("vector_pct", "%", "Packed instructions among those that could be"),
      real_column("vector_efficiency_pct", "%", "The share of the vector width that those use"),
      real_column("array_access_pct", "%", "How regular the memory accesses are")};
  for (const char* stride : {"invariant", "unit", "constant", "unknown", "indirect"})
    columns.push_back(real_column(fmt::format("streams_{}", stride), "", "Memory streams with this stride"));
  columns.push_back(text_column("cpu", "The processor modelled"));
  columns.push_back(real_column("cycles", "cycles", "For one iteration, with all data in L1"));
  for (const std::string_view what_if : what_if_names) {
    columns.push_back(
        real_column(fmt::format("cycles_{}", what_if), "cycles", "For one iteration, after this rewrite"));
    columns.push_back(
        real_column(fmt::format("speedup_{}", what_if), "", "Upper bound on the gain of this rewrite"));
  }
  columns.push_back(text_column("compiler", "As the binary records it"));
  columns.push_back(text_column("flags", "As the binary records them"));
  columns.push_back(text_column("note", "Why a figure is absent, or what it leaves out"));
  return columns;
}

std::vector<Cell> static_loop_cells(const std::string& module, const FunctionSymbol& function,
                                    const FunctionCode& code, const Loop& loop, const Cpu& cpu,
                                    const LoopCost& cost) {
  Texts calls;
  for (const SourceSpan& call : loop.inlined_at) calls.push_back(source_text(call));
  Texts ranges;
  for (const AddressRange& range : loop.own_ranges)
    ranges.push_back(fmt::format("{:x}-{:x}", range.begin, range.end));
  std::vector<Cell> cells{
      module,
      shown_function_name(function),
      function.symbol,
      source_text(loop.source),
      fmt::format("{}", fmt::join(calls, " ")),
      fmt::format("{:x}", loop.header),
      loop.parent < 0 ? "" : fmt::format("{:x}", code.loops[static_cast<std::size_t>(loop.parent)].header),
      fmt::format("{}", fmt::join(ranges, " ")),
      loop_level_names[static_cast<std::size_t>(loop.level)],
      loop.instructions,
      loop.calls,
      loop.paths,
      cost.vector_pct,
      cost.vector_efficiency_pct,
      cost.array_access_pct,
      cost.streams.invariant,
      cost.streams.unit,
      cost.streams.constant,
      cost.streams.unknown,
      cost.streams.indirect,
      cpu.name,
      cost.cycles};
  for (const double cycles : cost.cycles_if) cells.insert(cells.end(), {cycles, cost.cycles / cycles});
  cells.insert(cells.end(), {code.unit.compiler, code.unit.flags, cost.note});
  return cells;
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
  Table table("loops", "The loops of a binary", static_loop_columns());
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
                            table.add_row(static_loop_cells(request.binary.filename(), function, code,
                                                            code.loops[index], *cpu, cost));
                          });
  return table;
}

Table without_details(const Table& loops) {
  std::vector<Column> columns;
  for (const char* name : {"function", "source", "start", "level", "instructions", "paths", "vector_pct",
                           "cpu", "cycles", "speedup_full_vector", "note"})
    columns.push_back(*loops.find_column(name));
  return {loops.name(), loops.description(), std::move(columns)};
}

Table static_listing(const StaticLoopsRequest& request, Diagnostics& diagnostics) {
  Table table(
      "listing", "The instructions of each loop",
      {text_column("start", "ELF address of the loop's header, in hex"), text_column("address", "In hex"),
       text_column("source", "File and line; inlined code has the line of its call"),
       text_column("instruction", "")});
  for_each_requested_loop(
      open_for_loops(request), request, diagnostics,
      [&](CodeAnalyzer& analyzer, const FunctionSymbol&, const FunctionCode& code, std::size_t index) {
        const Loop& loop = code.loops[index];
        for (const ListingLine& line : analyzer.listing(code.entry, index)) {
          const SourceSpan place{.file = line.source_line != 0 ? loop.source.file : "",
                                 .first_line = line.source_line,
                                 .last_line = line.source_line};
          table.add_row({fmt::format("{:x}", loop.header), fmt::format("{:x}", line.address),
                         source_text(place), line.text});
        }
      });
  return table;
}

}  // namespace headroom
