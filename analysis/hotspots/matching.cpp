#include "analysis/hotspots/matching.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <ranges>
#include <set>
#include <stdexcept>

#include "analysis/model/text.hpp"

namespace headroom {
namespace {

std::string module_identity(const Row& row) {
  const std::string& module = row.text("module");
  return row.text("category") == "binary" ? "" : module.substr(0, module.find(".so"));
}

std::string function_identity(const Row& row) {
  const std::string& symbol = row.text("symbol");
  const std::string& name = row.text("function");
  // A function without a symbol is named by its address, which means nothing in another build.
  const std::string own = !symbol.empty()          ? without_clone_suffixes(symbol)
                          : name.starts_with("0x") ? row.text("build_id") + name
                                                   : name;
  return module_identity(row) + '\n' + own;
}

std::string file_identity(const Row& loop) {
  const std::string& file = loop.text("file");
  return base_name(file) + '\n' + loop.text("source_function");
}

bool has_source(const Row& loop) { return !is_absent(loop.real("first_line")); }

// Each of these gives equal keys to two loops that it holds for the same; an empty key gives no opinion.

std::string by_machine_loop(const Row& loop) {
  if (loop.text("build_id").empty()) return {};
  return loop.text("build_id") + '\n' + loop.text("start");
}

std::string by_source_line(const Row& loop) {
  if (!has_source(loop))
    return fmt::format("{}\n{}\n{}", function_identity(loop), loop.text("build_id"), loop.text("start"));
  return fmt::format("{}\n{}\n{}", function_identity(loop), file_identity(loop), loop.real("first_line"));
}

/// Holds however lines move, as long as the function has as many loops. Without source lines, that is weak
/// evidence, so the loop must also be as long.
std::string by_ordinal(const Row& loop) {
  if (loop.real("siblings") == 0) return {};
  return fmt::format("{}\n{}\n{} of {}\n{}", function_identity(loop), file_identity(loop),
                     loop.real("ordinal"), loop.real("siblings"),
                     has_source(loop) ? 0 : loop.real("instructions"));
}

/// Holds when lines were added above the function.
std::string by_line_in_function(const Row& loop) {
  const double offset = loop.real("first_line") - loop.real("function_line");
  return is_absent(offset) ? ""
                           : fmt::format("{}\n{}\n{}", function_identity(loop), file_identity(loop), offset);
}

/// Holds when the loop was inlined into another function, or outlined by another compiler.
std::string by_lines_alone(const Row& loop) {
  return has_source(loop) ? module_identity(loop) + '\n' + loop.text("source") : "";
}

/// Compilers disagree on where a loop ends more often than on where it starts.
std::string by_first_line_alone(const Row& loop) {
  if (!has_source(loop)) return {};
  return fmt::format("{}\n{}\n{}", module_identity(loop), file_identity(loop), loop.real("first_line"));
}

using KeyOfRow = std::string (*)(const Row&);

/// Groups in the order of their first rows.
RowsOfRuns grouped(const std::vector<Row>& rows, KeyOfRow key_of) {
  RowsOfRuns groups;
  std::map<std::string, std::size_t> index_of_key;
  for (const Row& row : rows) {
    const auto [entry, is_new] = index_of_key.try_emplace(key_of(row), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(row);
  }
  return groups;
}

/// Moves each group into the match that has no rows of `run` yet and shares a key with it, if that key is
/// unique on both sides.
void pair_by(KeyOfRow key_of, std::size_t run, RowsOfRuns& groups, std::vector<Match>& matches) {
  struct Holders {
    std::set<Match*> matches;
    std::set<std::vector<Row>*> groups;
  };
  std::map<std::string, Holders> holders_of_key;
  for (std::vector<Row>& group : groups) {
    for (const Row& row : group) holders_of_key[key_of(row)].groups.insert(&group);
  }
  holders_of_key.erase("");
  if (holders_of_key.empty()) return;
  for (Match& match : matches) {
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

std::vector<Match> match_rows(const RowsOfRuns& rows_of_run, KeyOfRow within_run,
                              std::initializer_list<KeyOfRow> across_runs) {
  std::vector<Match> matches;
  for (std::size_t run = 0; run < rows_of_run.size(); ++run) {
    RowsOfRuns groups = grouped(rows_of_run[run], within_run);
    for (const KeyOfRow key_of : across_runs) pair_by(key_of, run, groups, matches);
    for (std::vector<Row>& group : groups) {
      if (!group.empty())
        matches.emplace_back(RowsOfRuns(rows_of_run.size())).rows_of_run[run] = std::move(group);
    }
  }
  return matches;
}

/// Within a build, a line is a loop's identity even if two runs sampled different machine loops of it.
std::string by_line_in_build(const Row& loop) {
  return loop.text("build_id").empty() ? "" : loop.text("build_id") + by_source_line(loop);
}

}  // namespace

const Row& Match::representative() const {
  for (const std::vector<Row>& rows : std::views::reverse(rows_of_run)) {
    if (!rows.empty()) return rows.front();
  }
  throw std::logic_error("a match without rows");
}

double Match::sum(std::size_t run, std::string_view column) const {
  double total = rows_of_run[run].empty() ? absent : 0;
  for (const Row& row : rows_of_run[run]) total += row.real(column);
  return total;
}

double Match::mean(std::size_t run, std::string_view column) const {
  double total = 0;
  double samples = 0;
  for (const Row& row : rows_of_run[run]) {
    if (is_absent(row.real(column))) continue;
    total += row.real(column) * row.real("samples");
    samples += row.real("samples");
  }
  return samples > 0 ? total / samples : absent;
}

std::string without_clone_suffixes(std::string_view name) {
  constexpr std::array<std::string_view, 7> marks{".constprop.", ".isra.", ".part.",       ".cold",
                                                  ".lto_priv.",  ".llvm.", ".specialized."};
  for (const std::string_view mark : marks) name = name.substr(0, name.find(mark));
  return std::string(name);
}

std::vector<Match> match_functions(const RowsOfRuns& rows_of_run) {
  return match_rows(rows_of_run, function_identity, {function_identity});
}

std::vector<Match> match_loops(const RowsOfRuns& rows_of_run) {
  return match_rows(rows_of_run, by_source_line,
                    {by_line_in_build, by_machine_loop, by_ordinal, by_line_in_function, by_lines_alone,
                     by_first_line_alone});
}

}  // namespace headroom
