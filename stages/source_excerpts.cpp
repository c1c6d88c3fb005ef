#include "stages/source_excerpts.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>
#include <sstream>

#include "analysis/base/error.hpp"
#include "analysis/base/text.hpp"
#include "analysis/calls/rows.hpp"
#include "analysis/code/source_range.hpp"
#include "analysis/loops/rows.hpp"
#include "analysis/mpi/rows.hpp"
#include "io/file/input_file.hpp"
#include "io/text/letter_case.hpp"

namespace headroom {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t excerpted_loops = 20;
constexpr std::size_t excerpted_lines = 500;
constexpr std::size_t excerpted_sites = 100;
constexpr double longest_excerpt_lines = 200;
constexpr double most_lines_of_functions = 6000;
constexpr double context_lines = 2;
constexpr std::size_t longest_line_bytes = 240;

/// Debug information can name any file; only source code may go into a store that is passed on.
bool is_source_code(const fs::path& path) {
  constexpr std::array<std::string_view, 24> extensions{
      ".c",   ".cc",  ".cpp", ".cxx", ".cu",  ".h",   ".hh",  ".hpp", ".hxx", ".inc", ".inl", ".ipp",
      ".tcc", ".tpp", ".f",   ".for", ".f77", ".f90", ".f95", ".f03", ".f08", ".fpp", ".s",   ".rs"};
  return std::ranges::find(extensions, lower_case(path.extension().string())) != extensions.end();
}

fs::path locate_source(const fs::path& compiled, SearchFolders& search, std::int64_t recorded_unix_s) {
  if (!is_source_code(compiled)) return {};
  if (compiled.is_absolute() && modified_unix_s(compiled) <= recorded_unix_s) return compiled;
  fs::path best;
  std::ptrdiff_t longest = 0;
  for (const fs::path& candidate : search.files_named(compiled.filename().string())) {
    if (std::error_code missing; fs::equivalent(candidate, compiled, missing)) continue;
    const std::string& ours = compiled.native();
    const std::ptrdiff_t shared =
        std::ranges::mismatch(std::views::reverse(ours), std::views::reverse(candidate.native())).in1 -
        ours.rbegin();
    if (shared >= longest) best = shared == longest ? fs::path() : candidate;  // a tie is no answer
    longest = std::max(longest, shared);
  }
  return best;
}

/// Nothing if the file cannot be read: an excerpt is never worth failing for.
std::string source_file_text(const fs::path& path) {
  constexpr std::uint64_t limit_bytes = 32 << 20;
  try {
    return path.empty() ? "" : read_file(path, limit_bytes);
  } catch (const InputError&) {
    return {};
  }
}

/// Calls `add(file, first_line, last_line)` for the program's own functions with the most time in and below
/// them, and for the lines from which MPI is called.
void add_functions_and_sites(const Tables& run, const auto& add) {
  std::vector<FunctionRow> functions = run.rows<FunctionRow>();
  std::erase_if(functions, [](const FunctionRow& row) {
    return row.file.empty() || (row.category != "binary" && row.category != "libraries");
  });
  std::ranges::stable_sort(functions, std::greater{},
                           [](const FunctionRow& row) { return std::fmax(row.total_pct, row.self_pct); });
  std::map<std::pair<std::string, std::string>, std::string> file_of_function;  // by name and base name
  for (double lines_left = most_lines_of_functions; const FunctionRow& function : functions) {
    file_of_function.try_emplace({function.function, base_name(function.file)}, function.file);
    const std::optional<SourceRange> range = source_range(function.source);
    if (!range || lines_left <= 0 || range->file != base_name(function.file)) continue;
    add(function.file, as_real(range->first_line), as_real(range->last_line));
    lines_left -= std::min(as_real(range->last_line - range->first_line), longest_excerpt_lines) + 1;
  }
  const std::vector<MpiSiteRow> sites = run.rows<MpiSiteRow>();
  for (const MpiSiteRow& site : sites | std::views::take(excerpted_sites)) {
    const std::optional<SourceRange> range = source_range(site.source);
    if (!range) continue;
    if (const auto file = file_of_function.find({site.function, range->file}); file != file_of_function.end())
      add(file->second, as_real(range->first_line), as_real(range->last_line));
  }
}

}  // namespace

Table source_excerpts(const Tables& run, SearchFolders& search, std::int64_t recorded_unix_s,
                      Diagnostics& diagnostics) {
  std::map<std::string, std::set<std::int64_t>> lines_of_file;
  const auto add = [&](const std::string& file, double first_line, double last_line) {
    if (is_absent(first_line)) return;
    const double first = first_line - context_lines;
    const double last = std::fmin(last_line + context_lines, first + longest_excerpt_lines);
    for (auto line = std::llround(first); line <= std::llround(last); ++line)
      lines_of_file[file].insert(line);
  };
  const std::vector<LoopRow> loops = run.rows<LoopRow>();
  for (const LoopRow& loop : loops | std::views::take(excerpted_loops))
    add(loop.file, loop.first_line, loop.last_line);
  const std::vector<LineRow> hot_lines = run.rows<LineRow>();
  for (const LineRow& line : hot_lines | std::views::take(excerpted_lines)) {
    add(line.file, line.line, line.line);
    add(line.outer_file, line.outer_line, line.outer_line);
  }
  add_functions_and_sites(run, add);
  std::vector<SourceRow> rows;
  for (const auto& [file, lines] : lines_of_file) {
    const fs::path found = locate_source(file, search, recorded_unix_s);
    if (!found.empty() && found != file) {
      diagnostics.add(Severity::note, "unverified_source",
                      fmt::format("{} is shown in place of {}, by its name alone; if it was edited since, "
                                  "its lines do not fit the times",
                                  found.string(), file));
    }
    std::istringstream source(source_file_text(found));
    std::string text;
    for (std::int64_t line = 1; line <= *lines.rbegin() && std::getline(source, text); ++line) {
      text.erase(text.find_last_not_of(" \t\r") + 1);
      if (lines.contains(line))
        rows.push_back({.file = file, .line = line, .text = text.substr(0, longest_line_bytes)});
    }
  }
  return rows;
}

}  // namespace headroom
