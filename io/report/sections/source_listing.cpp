#include "io/report/sections/source_listing.hpp"

#include <algorithm>
#include <numeric>

namespace headroom::report {
namespace {

// Of all runs together; a line takes about 130 bytes.
constexpr double most_source_lines = 10'000;
constexpr double most_instruction_lines = 8'000;
constexpr std::size_t longest_listing = 500;

Text quiet_share(double pct) { return pct > 0 ? share(pct) : Text{}; }

/// Where the `length` neighbours with the largest sum begin.
std::size_t heaviest_stretch(const Reals& weights, std::size_t length) {
  std::size_t first = 0;
  double gained = 0;
  double most_gained = 0;
  for (std::size_t start = 1; start + length <= weights.size(); ++start) {
    gained += weights[start + length - 1] - weights[start - 1];
    if (gained > most_gained) first = start;
    most_gained = std::max(most_gained, gained);
  }
  return first;
}

/// Cuts a listing to its heaviest stretch, takes that from `room`, and marks its heaviest row.
Block fitted_listing(Grid grid, const Reals& weights, std::size_t& room, std::string_view table) {
  const std::size_t all = grid.rows.size();
  const std::size_t shown = std::min({all, longest_listing, room});
  const std::string hint = fmt::format("'headroom show STORE {}' lists all.", table);
  if (shown == 0) return remark("The report has no room left for these lines; " + hint);
  room -= shown;
  const auto first = static_cast<std::ptrdiff_t>(heaviest_stretch(weights, shown));
  const auto end = first + static_cast<std::ptrdiff_t>(shown);
  grid.rows.erase(grid.rows.begin() + end, grid.rows.end());
  grid.rows.erase(grid.rows.begin(), grid.rows.begin() + first);
  const auto heaviest = std::max_element(weights.begin() + first, weights.begin() + end);
  grid.hottest_row = *heaviest > 0 ? static_cast<std::size_t>(heaviest - weights.begin() - first) : shown;
  if (shown < all) grid.note = fmt::format("These are the hottest {} of {} lines; {}", shown, all, hint);
  return grid;
}

}  // namespace

Listings::Listings(const ShownRun& shown, double share)
    : source_room_(static_cast<std::size_t>(share * most_source_lines / as_real(shown.detailed_runs))),
      instruction_room_(
          static_cast<std::size_t>(share * most_instruction_lines / as_real(shown.detailed_runs))) {
  for (SourceRow& row : shown.rows<SourceRow>()) lines_of_file_[row.file][row.line] = std::move(row.text);
}

std::string Listings::file_named(const std::string& name) const {
  Texts files;
  for (const auto& [file, lines] : lines_of_file_) {
    if (base_name(file) == name) files.push_back(file);
  }
  return files.size() == 1 ? files.front() : "";
}

std::string Listings::text_at(const std::string& file, std::int64_t line) const {
  const auto lines = lines_of_file_.find(file);
  return lines == lines_of_file_.end() || !lines->second.contains(line) ? "" : lines->second.at(line);
}

Section Listings::source(const std::string& file, std::int64_t first_line, std::int64_t last_line,
                         const std::map<std::int64_t, LineTime>& times, std::string_view whole,
                         std::int64_t marked_line) {
  Section section{"source", "Source"};
  const auto lines = lines_of_file_.find(file);
  if (lines == lines_of_file_.end() || last_line < first_line) return section;
  Grid grid{.header = {heading("Line"), heading(fmt::format("% of {}", whole)), heading("Time (s)"),
                       heading(base_name(file), file, false)}};
  Reals weights;
  std::int64_t next_line = 0;
  for (const auto& [line, text] :
       std::ranges::subrange(lines->second.lower_bound(first_line), lines->second.upper_bound(last_line))) {
    if (!grid.rows.empty() && line > next_line) {
      grid.rows.push_back(
          {{fmt::format("Lines {} to {} are not in the store.", next_line, line - 1), Style::muted}});
      weights.push_back(0);
    }
    next_line = line + 1;
    const LineTime time = times.contains(line) ? times.at(line) : LineTime{};
    grid.rows.push_back({{std::to_string(line)},
                         quiet_share(time.pct),
                         is_absent(time.seconds) ? Text{} : seconds_cell(time.seconds),
                         {text, Style::listing}});
    weights.push_back(line == marked_line ? 1 : or_zero(time.pct));
  }
  if (!grid.rows.empty())
    section.blocks = {fitted_listing(std::move(grid), weights, source_room_, "sources")};
  return section;
}

Section Listings::source_around(const std::string& source_text, std::int64_t context_lines) {
  const std::optional<SourceRange> range = source_range(source_text);
  if (!range) return {};
  return source(file_named(range->file), range->first_line - context_lines, range->last_line + context_lines,
                {}, "", range->first_line);
}

Section Listings::instructions(const std::vector<Instruction>& all, std::string_view whole) {
  Section section{"instructions", "Instructions"};
  if (all.empty()) return section;
  const Reals samples = reals_of(all, &Instruction::samples);
  const double total = std::reduce(samples.begin(), samples.end());
  Grid grid{.header = {{"Address"},
                       heading(fmt::format("% of {}", whole),
                               "Samples tend to land on the instruction after a slow one."),
                       {"Instruction"},
                       {"Source"}}};
  for (const Instruction& each : all) {
    grid.rows.push_back({{each.address},
                         quiet_share(100 * each.samples / total),
                         {each.text, Style::listing},
                         {each.source}});
  }
  section.blocks = {fitted_listing(std::move(grid), samples, instruction_room_,
                                   whole == "loop" ? "listings" : "instructions")};
  return section;
}

}  // namespace headroom::report
