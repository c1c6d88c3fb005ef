#include "io/report/sections/shown_run.hpp"

#include "io/report/render/escape.hpp"

namespace headroom::report {

Text callers_cell(const std::string& callers) {
  constexpr std::string_view arrow = " <- ";
  constexpr std::size_t most_names = 4;
  Text cell;
  for (std::size_t begin = 0, names = 0; begin < callers.size(); ++names) {
    if (names > 0) cell.parts.push_back({names == most_names ? " ← …" : " ← ", Style::muted});
    if (names == most_names) {
      cell.hint = shortened(brief_name(callers), 400);
      break;
    }
    const std::size_t end = std::min(callers.find(arrow, begin), callers.size());
    cell.parts.push_back(code_name(callers.substr(begin, end - begin)));
    begin = end + arrow.size();
  }
  return cell;
}

std::vector<Section> by_run_sections(const std::map<std::string, std::vector<TimeInRun>>& of_page,
                                     Line header) {
  header.insert(header.begin(), {"Run"});
  std::vector<Section> sections;
  for (const auto& [page, runs] : of_page) {
    if (page.empty()) continue;
    Grid grid{.header = header};
    double longest_s = 0;
    for (const TimeInRun& each : runs) longest_s = std::fmax(longest_s, each.seconds);
    for (const TimeInRun& each : runs) {
      Line& line = grid.rows.emplace_back(Line{run_cell(each.run), seconds_cell(each.seconds)});
      line.back().bar_pct = 100 * each.seconds / longest_s;
      line.insert(line.end(), each.cells.begin(), each.cells.end());
    }
    sections.push_back({.id = "by-run", .title = "Time by run", .blocks = {std::move(grid)}, .page = page});
  }
  return sections;
}

Texts RankBins::labels() const {
  Texts texts;
  for (std::int64_t first = 0; first < ranks; first += width)
    texts.push_back(width == 1 ? std::to_string(first)
                               : fmt::format("{}-{}", first, std::min(first + width, ranks) - 1));
  return texts;
}

}  // namespace headroom::report
