#include "io/report/sections/places.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/code/source_place.hpp"
#include "analysis/code/source_range.hpp"
#include "analysis/model/mpi_summary.hpp"
#include "analysis/openmp/rows.hpp"
#include "analysis/runs/metrics.hpp"

namespace headroom::report {
namespace {

constexpr std::size_t most_pages_of_a_kind = 120;

/// The tab that shows the figures behind an entry of the verdict.
std::string page_of_subject(const std::string& kind) {
  static const std::map<std::string, std::string> pages{{"rank_imbalance", "efficiency"},
                                                        {"communication", "efficiency"},
                                                        {"mpi_time", "mpi"},
                                                        {"mpi_start", "mpi"},
                                                        {"idle_cpus", "tasks"},
                                                        {"preempted", "threads"},
                                                        {"gpu_copies", "gpu"},
                                                        {"scaling", "scaling"},
                                                        {"resources", "scaling"},
                                                        {"build_flags", "compilation"}};
  if (find_metric(kind + "_pct")) return "efficiency";  // it is named after one of the factors
  const auto found = pages.find(kind);
  return found == pages.end() ? "time" : found->second;
}

bool is_no_english_word(const std::string& word) {
  const auto is_of_code = [](char letter) {
    return letter == '_' || letter == ':' || letter == '.' || (letter >= 'A' && letter <= 'Z');
  };
  return word.size() > 2 && std::any_of(word.begin() + 1, word.end(), is_of_code);
}

}  // namespace

std::string loop_name(const MatchedLoopRow& loop) {
  return loop.source.empty() ? fmt::format("{} at {}", loop.module, loop.start) : loop.source;
}

std::vector<MatchedLoopRow> notable_loops(const Tables& tables, const std::string& run) {
  const Reals named = reals_of(tables.rows<VerdictRow>(), &VerdictRow::loop_match);
  std::vector<MatchedLoopRow> loops = tables.rows<MatchedLoopRow>(run);
  std::erase_if(loops, [&](const MatchedLoopRow& loop) {
    return or_zero(loop.coverage_pct) < 0.1 && or_zero(loop.callee_pct) < 1 &&
           std::ranges::count(named, as_real(loop.match)) == 0;
  });
  std::ranges::stable_sort(loops, std::greater{},
                           [](const MatchedLoopRow& loop) { return or_zero(loop.coverage_pct); });
  return loops;
}

Places::Places(const Tables& tables, const RunSelection& runs)
    : choosable_(runs.choosable), functions_(tables, runs) {
  for (const RunRow& run : runs.by_priority()) {
    add_loops(tables, run);
    add_regions(tables, run);
    add_sites(tables, run);
    add_function_lines(tables, run);
  }
}

void Places::add_loops(const Tables& tables, const RunRow& run) {
  const Reals named = reals_of(tables.rows<VerdictRow>(), &VerdictRow::loop_match);
  const std::vector<LoopRow> all = tables.rows<LoopRow>(run.run);
  for (const MatchedLoopRow& row : notable_loops(tables, run.run)) {
    std::vector<LoopRow>& own = runs_[run.run].machine_loops[row.match];
    std::ranges::copy_if(all, std::back_inserter(own), [&](const LoopRow& each) {
      const bool is_copy =
          row.machine_loops > 1 && each.source == row.source && each.function == row.function;
      return each.module == row.module && (each.start == row.start || is_copy);
    });
    std::ranges::stable_partition(own, [&](const LoopRow& each) { return each.start == row.start; });
    const bool has_room =
        loops_.size() < most_pages_of_a_kind || std::ranges::count(named, as_real(row.match)) > 0;
    if (has_room && loops_.insert(row.match).second) {
      pages_.push_back({loop(row.match),
                        "Code",
                        loop_name(row),
                        "Loop",
                        {{"In "}, code_name(row.function, function(run.run, row.function, row.module))},
                        true});
    }
    if (loops_.contains(row.match)) runs_[run.run].page_of_text.try_emplace(loop_name(row), loop(row.match));
  }
}

void Places::add_regions(const Tables& tables, const RunRow& run) {
  for (const RegionRow& row : tables.rows<RegionRow>(run.run)) {
    if (regions_.size() == most_pages_of_a_kind || regions_.contains(row.region)) continue;
    const std::string page = regions_[row.region] = fmt::format("region-{}", regions_.size());
    Line about{{row.source}};
    if (const std::string body = function(run.run, row.region, row.module); !body.empty())
      about.insert(about.end(),
                   {{row.source.empty() ? "Its body is " : " · its body is "}, code_name(row.region, body)});
    pages_.push_back({page, "Parallel", brief_name(row.region), "OpenMP region", about, true});
  }
}

void Places::add_sites(const Tables& tables, const RunRow& run) {
  for (const MpiSiteRow& row : tables.rows<MpiSiteRow>(run.run)) {
    const std::array key{row.call, row.function, row.source};
    if (sites_.size() < most_pages_of_a_kind && !sites_.contains(key)) {
      const std::string page = sites_[key] = fmt::format("site-{}", sites_.size());
      const std::string& place = row.source.empty() ? row.function : row.source;
      pages_.push_back(
          {page, "Parallel", row.call + (place.empty() ? "" : " at " + brief_name(place)), "Call site",
           row.function.empty() ? Line()
                                : Line{{"In "}, code_name(row.function, function(run.run, row.function))},
           true});
    }
    if (!sites_.contains(key)) continue;
    const std::string label = MpiSite{row.call, row.function, row.source}.label();
    for (const std::string& text : {row.source, label, "[before " + label + "]"})
      runs_[run.run].page_of_text.try_emplace(text, sites_[key]);
  }
}

void Places::add_function_lines(const Tables& tables, const RunRow& run) {
  for (const MatchedFunctionRow& row : tables.rows<MatchedFunctionRow>(run.run)) {
    const std::optional<SourceRange> range = source_range(row.source);
    if (!range) continue;
    runs_[run.run].functions_of_file[range->file].push_back(
        {range->first_line, range->last_line,
         function(run.run, qualified_name(row.function, row.qualifier), row.module)});
  }
}

std::string Places::function(const std::string& run, const std::string& name,
                             const std::string& module) const {
  const std::optional<std::size_t> found = functions_.find(run, name, module);
  return found ? function_page(*found) : "";
}

std::string Places::loop(std::uint64_t match) const {
  return loops_.contains(match) ? fmt::format("loop-{}", match) : "";
}

const std::vector<LoopRow>& Places::machine_loops(const MatchedLoopRow& loop) const {
  return runs_.at(loop.run).machine_loops.at(loop.match);
}

std::string Places::region(const std::string& name) const {
  const auto found = regions_.find(name);
  return found == regions_.end() ? "" : found->second;
}

std::string Places::site(const std::string& call, const std::string& function,
                         const std::string& source) const {
  const auto found = sites_.find({call, function, source});
  return found == sites_.end() ? "" : found->second;
}

std::string Places::at_source(const std::string& run, const std::string& source) const {
  const auto of_run = runs_.find(run);
  if (of_run == runs_.end() || source.empty()) return {};
  const auto& [page_of_text, functions_of_file, loops] = of_run->second;
  if (const auto exact = page_of_text.find(source); exact != page_of_text.end()) return exact->second;
  const std::optional<SourceRange> range = source_range(source);
  if (!range || !functions_of_file.contains(range->file)) return {};
  const FunctionLines* narrowest = nullptr;
  for (const FunctionLines& lines : functions_of_file.at(range->file)) {
    if (lines.first_line > range->first_line || lines.last_line < range->last_line) continue;
    if (!narrowest || lines.last_line - lines.first_line < narrowest->last_line - narrowest->first_line)
      narrowest = &lines;
  }
  return narrowest ? narrowest->page : "";
}

std::string Places::named_by(const std::string& run, const std::string& words) const {
  if (std::string page = function(run, words); !page.empty()) return page;
  if (std::string page = at_source(run, words); !page.empty()) return page;
  // A name may hold commas itself.
  for (std::size_t comma = words.find(", "); comma < 1000; comma = words.find(", ", comma + 1)) {
    const std::string rest = words.substr(comma + 2, words.find(", ", comma + 2) - comma - 2);
    if (std::string page = function(run, words.substr(0, comma), rest); !page.empty()) return page;
    if (std::string page = at_source(run, rest); !page.empty()) return page;
  }
  return {};
}

std::string Places::target_of(const VerdictRow& entry) const {
  std::string page =
      entry.loop_match >= 0 ? loop(static_cast<std::uint64_t>(std::fmin(entry.loop_match, 1e15))) : "";
  if (entry.kind == "balance_region" || entry.kind == "region_overhead") {
    for (const auto& [name, of_region] : regions_) {
      if (entry.place == name || entry.place.starts_with(name + ", ")) page = of_region;
    }
  } else if (entry.kind == "scaling") {
    page = at_source(entry.run, entry.place.substr(entry.place.rfind(' ') + 1));
  } else if (entry.kind == "communication" || entry.kind == "mpi_time" || entry.kind == "mpi_start") {
    for (const auto& [key, of_site] : sites_) {
      const auto& [call, caller, source] = key;
      const std::string place = caller.empty()   ? call
                                : source.empty() ? caller
                                                 : fmt::format("{}, {}", caller, source);
      if (entry.place == place && contains(entry.evidence + entry.place, call)) page = of_site;
    }
  }
  if (page.empty()) page = named_by(entry.run, entry.place);
  if (!page.empty()) return page;
  const std::string tab = page_of_subject(entry.kind);
  return tabs_.contains({tab, entry.run}) || tabs_.contains({tab, ""}) ? tab : "metrics";
}

Text Places::linked(const std::string& run, const std::string& sentences) const {
  constexpr std::string_view region_mark = " (OpenMP region";
  Text text;
  std::size_t written = 0;
  for (std::size_t begin = 0, end = 0; begin < sentences.size(); begin = end + 1) {
    end = std::min(sentences.find(' ', begin), sentences.size());
    if (sentences.compare(end, region_mark.size(), region_mark) == 0)
      end = std::min(sentences.find(')', end), sentences.size() - 1) + 1;
    std::string word = sentences.substr(begin, end - begin);
    word.erase(word.find_last_not_of(",.;:") + 1);
    const std::string page = is_no_english_word(word) ? named_by(run, word) : "";
    if (page.empty()) continue;
    text.parts.push_back({sentences.substr(written, begin - written)});
    text.parts.push_back({.text = word, .link = fmt::format("{}/{}", run, page)});
    written = begin + word.size();
  }
  (written == 0 ? text : text.parts.emplace_back()).text = sentences.substr(written);
  return text;
}

void Places::link_name(const std::string& run, Text& text) const {
  if (text.style == Style::code && text.link.empty() && !text.text.empty())
    text.link = named_by(run, text.hint.empty() ? text.text : text.hint);
  for (Text& part : text.parts) link_name(run, part);
}

void Places::link_names(const std::string& run, std::vector<Block>& blocks) const {
  for (Block& block : blocks) {
    if (auto* fold = std::get_if<Fold>(&block)) link_names(run, fold->blocks);
    if (auto* paragraph = std::get_if<Paragraph>(&block)) {
      for (Text& text : paragraph->line) link_name(run, text);
    }
    if (auto* list = std::get_if<Cards>(&block)) {
      for (Card& card : list->cards) link_name(run, card.title);
    }
    if (auto* grid = std::get_if<Grid>(&block)) {
      for (Text& cell : grid->rows | std::views::join) link_name(run, cell);
    }
  }
}

}  // namespace headroom::report
