#include "analysis/comparison/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <ranges>
#include <set>
#include <stdexcept>

#include "analysis/base/text.hpp"
#include "analysis/code/source_place.hpp"

namespace headroom {
namespace {

std::string module_identity(const auto& row) {
  const std::string& module = row.module;
  return row.category == "binary" ? "" : module.substr(0, module.find(".so"));
}

std::string function_identity(const auto& row) {
  const std::string& symbol = row.symbol;
  const std::string& name = row.function;
  // A function without a symbol is named by its address, which means nothing in another build.
  const std::string own = !symbol.empty()          ? without_clone_suffixes(symbol)
                          : name.starts_with("0x") ? row.build_id + name
                                                   : name;
  return module_identity(row) + '\n' + own;
}

std::string file_identity(const LoopRow& loop) {
  const std::string& file = loop.file;
  return base_name(file) + '\n' + loop.source_function;
}

bool has_source(const LoopRow& loop) { return !is_absent(loop.first_line); }

// Each of these gives equal keys to two loops that it holds for the same; an empty key gives no opinion.

std::string by_machine_loop(const LoopRow& loop) {
  if (loop.build_id.empty()) return {};
  return loop.build_id + '\n' + loop.start;
}

std::string by_source_line(const LoopRow& loop) {
  if (!has_source(loop)) return fmt::format("{}\n{}\n{}", function_identity(loop), loop.build_id, loop.start);
  return fmt::format("{}\n{}\n{}", function_identity(loop), file_identity(loop), loop.first_line);
}

/// Files of one name can hold loops on the same line of functions of one name.
std::string by_line_in_run(const LoopRow& loop) {
  return fmt::format("{}\n{}\n{}", by_source_line(loop), loop.file, loop.qualifier);
}

/// Holds however lines move, as long as the function has as many loops. Without source lines, that is weak
/// evidence, so the loop must also be as long.
std::string by_ordinal(const LoopRow& loop) {
  if (as_real(loop.siblings) == 0) return {};
  return fmt::format("{}\n{}\n{} of {}\n{}", function_identity(loop), file_identity(loop), loop.ordinal,
                     loop.siblings, has_source(loop) ? 0 : loop.instructions);
}

std::string by_ordinal_in_namesake(const LoopRow& loop) {
  const std::string key = by_ordinal(loop);
  return key.empty() || loop.qualifier.empty() ? "" : key + '\n' + loop.qualifier;
}

/// Holds when lines were added above the function.
std::string by_line_in_function(const LoopRow& loop) {
  const double offset = loop.first_line - loop.function_line;
  return is_absent(offset) ? ""
                           : fmt::format("{}\n{}\n{}", function_identity(loop), file_identity(loop), offset);
}

/// Holds when the loop was inlined into another function, or outlined by another compiler.
std::string by_lines_alone(const LoopRow& loop) {
  return has_source(loop) ? module_identity(loop) + '\n' + loop.source : "";
}

/// Compilers disagree on where a loop ends more often than on where it starts.
std::string by_first_line_alone(const LoopRow& loop) {
  if (!has_source(loop)) return {};
  return fmt::format("{}\n{}\n{}", module_identity(loop), file_identity(loop), loop.first_line);
}

template <class Row>
using KeyOfRow = std::function<std::string(const Row&)>;

/// Groups in the order of their first rows.
template <class Row>
RowsOfRuns<Row> grouped(std::vector<Row> rows, const KeyOfRow<Row>& key_of) {
  RowsOfRuns<Row> groups;
  std::map<std::string, std::size_t> index_of_key;
  for (Row& row : rows) {
    const auto [entry, is_new] = index_of_key.try_emplace(key_of(row), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(std::move(row));
  }
  return groups;
}

/// Moves each group into the match that has no rows of `run` yet and shares a key with it, if that key is
/// unique on both sides.
template <class Row>
void pair_by(const KeyOfRow<Row>& key_of, std::size_t run, RowsOfRuns<Row>& groups,
             std::vector<Match<Row>>& matches) {
  struct Holders {
    std::set<Match<Row>*> matches;
    std::set<std::vector<Row>*> groups;
  };
  std::map<std::string, Holders> holders_of_key;
  for (std::vector<Row>& group : groups) {
    for (const Row& row : group) holders_of_key[key_of(row)].groups.insert(&group);
  }
  holders_of_key.erase("");
  if (holders_of_key.empty()) return;
  for (Match<Row>& match : matches) {
    if (!match.rows_of_run[run].empty()) continue;
    const auto latest = std::find_if(match.rows_of_run.rbegin(), match.rows_of_run.rend(),
                                     [](const std::vector<Row>& rows) { return !rows.empty(); });
    for (const Row& row : *latest) {
      if (const auto found = holders_of_key.find(key_of(row)); found != holders_of_key.end())
        found->second.matches.insert(&match);
    }
  }
  for (const auto& [key, holders] : holders_of_key) {
    if (holders.matches.size() != 1 || holders.groups.size() != 1) continue;
    std::vector<Row>& place = (*holders.matches.begin())->rows_of_run[run];
    if (place.empty()) place.swap(**holders.groups.begin());
  }
}

template <class Row>
std::vector<Match<Row>> match_rows(RowsOfRuns<Row> rows_of_run, const KeyOfRow<Row>& within_run,
                                   std::initializer_list<KeyOfRow<Row>> across_runs) {
  std::vector<Match<Row>> matches;
  for (std::size_t run = 0; run < rows_of_run.size(); ++run) {
    RowsOfRuns<Row> groups = grouped(std::move(rows_of_run[run]), within_run);
    for (const KeyOfRow<Row>& key_of : across_runs) pair_by(key_of, run, groups, matches);
    for (std::vector<Row>& group : groups) {
      if (!group.empty())
        matches.emplace_back(RowsOfRuns<Row>(rows_of_run.size())).rows_of_run[run] = std::move(group);
    }
  }
  return matches;
}

/// Within a build, a line is a loop's identity even if two runs sampled different machine loops of it.
std::string by_line_in_build(const LoopRow& loop) {
  return loop.build_id.empty() ? "" : loop.build_id + by_line_in_run(loop);
}

/// A store without the column `file` has the file's name in `source`.
std::string file_of_function(const FunctionRow& function) {
  const std::string& source = function.source;
  const bool is_stated = !function.file.empty() || function.symbol.empty();
  return is_stated ? function.file : source.substr(0, source.rfind(':'));
}

constexpr std::size_t whole_path = SIZE_MAX;

/// How much of their files' paths tells the functions of one symbol apart in every run; 0 if nothing does, or
/// if there is only one.
std::size_t usable_path_parts(const Match<FunctionRow>& of_symbol) {
  std::size_t parts = whole_path;
  bool has_namesakes = false;
  std::map<std::string, std::set<std::string>> files_of_build;
  for (const std::vector<FunctionRow>& rows : of_symbol.rows_of_run) {
    std::set<std::pair<std::string, std::string>> symbols_and_files;
    std::set<std::string> files;
    for (const FunctionRow& row : rows) {
      const std::string file = file_of_function(row);
      if (!symbols_and_files.emplace(row.symbol, file).second)
        parts = std::min<std::size_t>(parts, file.empty() ? 0 : 1);
      if (!file.empty() || !row.qualifier.empty()) files.insert(file);
      // Two runs of one build may each have sampled another of them.
      if (!row.file.empty() && !row.build_id.empty() && row.samples > 0) {
        std::set<std::string>& of_build = files_of_build[row.build_id];
        of_build.insert(file);
        has_namesakes = has_namesakes || of_build.size() > 1;
      }
    }
    has_namesakes = has_namesakes || files.size() > 1;
  }
  return has_namesakes ? parts : 0;
}

/// Builds may lie in different folders, so ever less of a path has to agree, as long as that fits only one.
std::vector<Match<FunctionRow>> split_by_file(const Match<FunctionRow>& of_symbol, std::size_t parts) {
  const auto tail_of = [parts](std::size_t most) -> KeyOfRow<FunctionRow> {
    return
        [=](const FunctionRow& row) { return '/' + path_tail(file_of_function(row), std::min(parts, most)); };
  };
  return match_rows(of_symbol.rows_of_run, tail_of(whole_path),
                    {tail_of(whole_path), tail_of(4), tail_of(3), tail_of(2), tail_of(1)});
}

}  // namespace

template <class Row>
const Row& Match<Row>::representative() const {
  for (const std::vector<Row>& rows : std::views::reverse(rows_of_run)) {
    if (!rows.empty()) return rows.front();
  }
  throw std::logic_error("a match without rows");
}

template <class Row>
double Match<Row>::mean(std::size_t run, double Row::* column) const {
  double total = 0;
  double samples = 0;
  for (const Row& row : rows_of_run[run]) {
    if (is_absent(row.*column)) continue;
    total += row.*column * as_real(row.samples);
    samples += as_real(row.samples);
  }
  return samples > 0 ? total / samples : absent;
}

template <class Row>
bool Match<Row>::is_one_function(std::size_t run) const {
  const Texts qualifiers = texts_of(rows_of_run[run], &Row::qualifier);
  return std::ranges::adjacent_find(qualifiers, std::not_equal_to{}) == qualifiers.end();
}

template <class Row>
std::string Match<Row>::function_name() const {
  std::string qualifier;
  for (std::size_t run = 0; run < rows_of_run.size(); ++run) {
    if (rows_of_run[run].empty() || rows_of_run[run].front().qualifier.empty()) continue;
    qualifier = is_one_function(run) ? rows_of_run[run].front().qualifier : "";
  }
  return qualified_name(without_clone_suffixes(representative().function), qualifier);
}

template struct Match<FunctionRow>;
template struct Match<LoopRow>;

std::vector<Match<FunctionRow>> match_functions(RowsOfRuns<FunctionRow> rows_of_run) {
  std::vector<Match<FunctionRow>> matches;
  const KeyOfRow<FunctionRow> by_symbol = function_identity<FunctionRow>;
  for (Match<FunctionRow>& of_symbol : match_rows(std::move(rows_of_run), by_symbol, {by_symbol})) {
    const std::size_t parts = usable_path_parts(of_symbol);
    if (parts == 0) {
      matches.push_back(std::move(of_symbol));
    } else {
      std::ranges::move(split_by_file(of_symbol, parts), std::back_inserter(matches));
    }
  }
  return matches;
}

std::vector<Match<LoopRow>> match_loops(RowsOfRuns<LoopRow> rows_of_run) {
  return match_rows<LoopRow>(std::move(rows_of_run), by_line_in_run,
                             {by_line_in_build, by_machine_loop, by_ordinal_in_namesake, by_ordinal,
                              by_line_in_function, by_lines_alone, by_first_line_alone});
}

}  // namespace headroom
