#include "io/report/sections/function_index.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/base/text.hpp"
#include "analysis/calls/namesakes.hpp"
#include "analysis/code/source_place.hpp"
#include "io/text/letter_case.hpp"

namespace headroom::report {
namespace {

// Together they keep the index under about 4 MB.
constexpr std::size_t most_indexed_functions = 24'000;  ///< of all runs together
constexpr std::size_t most_name_bytes = 1'500'000;

enum IndexColumn {
  own_pct,
  own_s,
  all_pct,
  all_s,
  least_s,
  mean_s,
  most_s,
  slowest,
  kernel,
  blocked,
  as_frame,
  count
};

Line index_header() {
  return {
      heading("Own (%)", "Of the CPU time, in its own instructions and the code inlined into it."),
      heading("Own (s)", "Summed over threads and ranks."),
      heading("With callees (%)", "Of the CPU time."),
      heading("With callees (s)", "Summed over threads and ranks."),
      heading("Least rank (s)", "Its own time on the rank that has least."),
      heading("Mean rank (s)", "Its own time on the mean rank."),
      heading("Most rank (s)", "Its own time on the rank that has most."),
      heading("Slowest rank", "The rank that has most."),
      heading("In the kernel (s)", "With it as the innermost function of the program's code."),
      heading("Blocked (s)", "Of working threads, with it as the innermost function of the program's code."),
      heading("In its frame (%)",
              "As the call trees count it: without inlined functions, and with hidden library frames.")};
}

std::string figure_text(double value, std::string_view unit) {
  return is_absent(value) ? "" : quantity(value, unit).text;
}

/// Where clones share a function's row, only the sums that are known.
Texts index_cells(const MatchedFunctionRow& function, const std::vector<const FunctionRow*>& clones,
                  const RunRow& run) {
  Texts cells(IndexColumn::count);
  cells[own_pct] = figure_text(function.self_pct, "%");
  cells[own_s] = figure_text(function.self_s, "s");
  cells[all_pct] = figure_text(function.total_pct, "%");
  double kernel_s = 0;
  double blocked_s = 0;
  for (const FunctionRow* clone : clones) {
    if (clone->total_pct == function.total_pct) cells[all_s] = figure_text(clone->total_s, "s");
    kernel_s += clone->kernel_s;
    blocked_s += clone->blocked_s;
    if (clone->self_s != function.self_s || !(run.ranks > 1) || !(clone->rank_mean_s > 0)) continue;
    cells[least_s] = figure_text(clone->rank_min_s, "s");
    cells[mean_s] = figure_text(clone->rank_mean_s, "s");
    cells[most_s] = figure_text(clone->rank_max_s, "s");
    cells[slowest] = figure_text(as_real(clone->slowest_rank), "");
  }
  if (kernel_s > 0) cells[kernel] = figure_text(kernel_s, "s");
  if (blocked_s > 0) cells[blocked] = figure_text(blocked_s, "s");
  return cells;
}

/// The largest by their time with callees, and then in the order of their own.
std::vector<MatchedFunctionRow> largest_functions(std::vector<MatchedFunctionRow> rows, std::size_t most) {
  if (rows.size() > most) {
    std::ranges::stable_sort(rows, std::greater{}, [](const MatchedFunctionRow& row) {
      return or_zero(std::fmax(row.self_pct, row.total_pct));
    });
    rows.resize(most);
  }
  std::ranges::stable_sort(rows, std::greater{},
                           [](const MatchedFunctionRow& row) { return or_zero(row.self_pct); });
  return rows;
}

}  // namespace

Functions::Functions(const Tables& tables, const RunSelection& runs) : index_{.header = index_header()} {
  const std::vector<RunRow> ordered = runs.by_priority();
  // What one run does not need goes to the next, and the first may take half.
  std::size_t room = most_indexed_functions;
  std::map<std::string, std::size_t> rooms;
  for (std::size_t runs_left = ordered.size(); const RunRow& run : ordered) {
    rooms[run.run] = room / (run.run == runs.first ? std::min<std::size_t>(runs_left, 2) : runs_left);
    add_symbols(tables, run, rooms[run.run]);
    --runs_left;
    if (index_.runs.contains(run.run)) room -= std::min(room, index_.runs[run.run].figures.size());
  }
  for (const RunRow& run : ordered) {
    if (index_.runs.contains(run.run)) add_frames_and_calls(tables, run, rooms[run.run]);
  }
}

void Functions::add_symbols(const Tables& tables, const RunRow& run, std::size_t most_functions) {
  const std::vector<FunctionRow> symbols = tables.rows<FunctionRow>(run.run);
  if (symbols.empty()) return;
  std::unordered_map<std::string, std::vector<const FunctionRow*>> symbols_of_name;
  for (const FunctionRow& row : symbols)
    symbols_of_name[row.module + '\n' + without_clone_suffixes(row.function)].push_back(&row);

  FunctionIndex::OfRun& of_run = index_.runs[run.run];
  std::vector<MatchedFunctionRow> matched = tables.rows<MatchedFunctionRow>(run.run);
  const std::size_t all = matched.size();
  for (const MatchedFunctionRow& row : largest_functions(std::move(matched), most_functions)) {
    const std::string name = qualified_name(row.function, row.qualifier);
    std::vector<const FunctionRow*> clones = symbols_of_name[row.module + '\n' + row.function];
    if (!row.qualifier.empty())
      std::erase_if(clones, [&](const FunctionRow* clone) { return clone->qualifier != row.qualifier; });
    std::string symbol = clones.empty() ? "" : clones.front()->symbol;
    if (symbol == row.function || (symbol.starts_with("_Z") && !contains(symbol, "."))) symbol.clear();
    const auto function =
        number_of(std::to_string(row.match), {name, {}, row.module, row.source, false, symbol});
    if (!function) continue;
    add_name(run.run, name, row.module, *function);
    add_name(run.run, row.function, row.module, *function);
    add_name(run.run, brief_name(row.function), row.module, *function);
    // Other tables name a library's function as the program calls it.
    if (lower_case(name).starts_with("pmpi_")) add_name(run.run, name.substr(1), row.module, *function);
    if (!name.ends_with("@plt")) add_name(run.run, name.substr(0, name.find('@', 1)), row.module, *function);
    for (const FunctionRow* clone : clones)
      add_name(run.run, qualified_name(clone->function, clone->qualifier), row.module, *function);
    number_of_key_.try_emplace(row.module + ' ' + name, *function);
    of_run.figures.push_back({*function, index_cells(row, clones, run)});
  }
  if (of_run.figures.size() < all) {
    of_run.note = fmt::format(
        "The report has room for the {} largest of {} functions; 'headroom show STORE functions' lists all.",
        of_run.figures.size(), all);
  }
  // The program calls sin, and a variant for this CPU does the work.
  for (const LibraryCallRow& call : tables.rows<LibraryCallRow>(run.run)) {
    const auto function = find(run.run, call.hottest_function, call.library);
    if (function && !find(run.run, call.call) && contains(call.hottest_function, call.call))
      add_name(run.run, call.call, call.library, *function);
  }
}

void Functions::add_frames_and_calls(const Tables& tables, const RunRow& run, std::size_t most_functions) {
  FunctionIndex::OfRun& of_run = index_.runs[run.run];
  std::unordered_map<std::size_t, std::size_t> row_of_function;
  for (const FunctionIndex::Figures& figures : of_run.figures)
    row_of_function.emplace(figures.function, row_of_function.size());
  for (const HotspotRow& frame : tables.rows<HotspotRow>(run.run)) {
    const std::string own = figure_text(frame.self_pct, "%");
    if (const auto known = find(run.run, frame.function, frame.module)) {
      Texts& cells = of_run.figures[row_of_function[*known]].cells;
      if (frame.kind == "function" && cells[as_frame].empty() && own != cells[own_pct]) cells[as_frame] = own;
      continue;
    }
    const bool is_inlined = frame.kind == "inlined";
    const bool has_room = of_run.figures.size() < most_functions + most_functions / 8;
    if (frame.kind == "loop" || !has_room || (!is_inlined && !of_run.note.empty())) continue;
    const auto function =
        number_of(frame.module + ' ' + frame.function, {frame.function, {}, frame.module, {}, is_inlined});
    if (!function) continue;
    add_name(run.run, frame.function, frame.module, *function);
    if (row_of_function.contains(*function)) continue;
    row_of_function[*function] = of_run.figures.size();
    Texts& cells = of_run.figures.emplace_back(*function, Texts(IndexColumn::count)).cells;
    cells[all_pct] = figure_text(frame.total_pct, "%");
    cells[all_s] = figure_text(frame.total_s, "s");
    cells[as_frame] = own;
  }
  for (FunctionIndex::Figures& figures : of_run.figures) {
    while (!figures.cells.empty() && figures.cells.back().empty()) figures.cells.pop_back();
  }

  for (const CallRow& call : tables.rows<CallRow>(run.run)) {
    const auto caller = find(run.run, call.caller, call.caller_module);
    const auto callee = find(run.run, call.callee, call.callee_module);
    if (!caller || !callee) continue;
    if (of_run.calls.size() == 2 * most_functions) {
      of_run.note += " Small calls are left out; 'headroom show STORE calls' lists all.";
      break;
    }
    of_run.calls.push_back(
        {*caller, *callee, figure_text(call.total_pct, "%"), figure_text(call.total_s, "s")});
  }
}

std::optional<std::size_t> Functions::number_of(const std::string& key, FunctionIndex::Function function) {
  if (const auto known = number_of_key_.find(key); known != number_of_key_.end()) return known->second;
  if (name_bytes_ > most_name_bytes) return std::nullopt;
  function.brief_name = code_name(function.name).text;
  name_bytes_ += std::min<std::size_t>(function.name.size(), 350) + function.module.size() +
                 function.source.size() + function.symbol.size();
  index_.functions.push_back(std::move(function));
  return number_of_key_[key] = index_.functions.size() - 1;
}

void Functions::add_name(const std::string& run, const std::string& name, const std::string& module,
                         std::size_t function) {
  std::vector<Named>& named = names_of_run_[run][name];
  if (std::ranges::find(named, module, &Named::module) == named.end()) named.push_back({module, function});
}

std::optional<std::size_t> Functions::find(const std::string& run, const std::string& name,
                                           const std::string& module) const {
  const auto names = names_of_run_.find(run);
  if (names == names_of_run_.end()) return std::nullopt;
  const auto named = names->second.find(name);
  if (named == names->second.end()) return std::nullopt;
  const auto in_module = std::ranges::find(named->second, module, &Named::module);
  return (in_module == named->second.end() ? named->second.front() : *in_module).function;
}

std::string function_page(std::size_t function) { return fmt::format("function-{}", function); }

}  // namespace headroom::report
