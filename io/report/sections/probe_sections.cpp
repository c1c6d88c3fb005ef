#include <fmt/core.h>

#include <algorithm>
#include <ranges>

#include "analysis/runs/metrics.hpp"
#include "analysis/runs/rows.hpp"
#include "analysis/threads/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/class_histogram.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

Text duration_cell(double seconds) {
  return {.text = duration_text(seconds), .is_number = true, .value = seconds};
}

Grid creations_grid(const ShownRun& shown, const std::string& kind) {
  return shown.with_room(20).grid(
      "Where " + kind + "s were created", where(shown.rows<CreationRow>(), &CreationRow::kind, kind),
      {{"Call"}, heading("Count"), {"Source"}, {"Callers"}}, [&](const CreationRow& row) -> Line {
        return {code_name(row.function), number(as_real(row.count), 0), shown.source(row.source),
                callers_cell(row.callers)};
      });
}

/// Each cell shows what covers its middle; of nested tasks, the innermost.
Picture task_picture(const std::vector<IntervalRow>& intervals, double end_s, const Texts& names) {
  constexpr std::size_t most_tracks = 64;
  constexpr double width = 2000;
  Picture picture{.end_s = end_s, .caption = "Each label starts with the rank."};
  std::map<std::string, std::size_t> row_of_track;
  for (const IntervalRow& interval : intervals) {
    const std::string& track = interval.track;
    if (!row_of_track.contains(track)) {
      if (picture.rows.size() == most_tracks) {
        picture.caption =
            fmt::format("These are the first {} tracks. Each label starts with the rank.", most_tracks);
        continue;
      }
      row_of_track[track] = picture.rows.size();
      picture.row_labels.push_back(shortened(track.starts_with("rank ") ? track.substr(5) : track, 40));
      picture.rows.emplace_back(static_cast<std::size_t>(width), absent);
    }
    const auto cell_at = [&](double time_s) {
      return std::lround(std::fmin(std::fmax(time_s / end_s, 0), 1) * width);
    };
    const auto name = std::find(names.begin(), names.end() - 1, interval.name) - names.begin();
    Reals& cells = picture.rows[row_of_track[track]];
    const long first = cell_at(interval.begin_s);
    // A gap tells a frame from the next.
    const long end =
        cell_at(interval.end_s) - (is_absent(interval.tid) && cell_at(interval.end_s) - first > 3 ? 1 : 0);
    if (first < end) std::fill(cells.begin() + first, cells.begin() + end, static_cast<double>(name));
  }
  return picture;
}

/// Those of GPUs have no rank.
std::vector<IntervalRow> marked_intervals(std::vector<IntervalRow> intervals) {
  std::erase_if(intervals, [](const IntervalRow& row) { return is_absent(row.rank); });
  return intervals;
}

/// The last stands for all others.
Texts longest_names(const std::vector<IntervalRow>& intervals) {
  constexpr std::size_t most_names = 11;
  std::map<std::string, double> seconds_of_name;
  for (const IntervalRow& row : intervals) seconds_of_name[row.name] += std::fmax(row.end_s - row.begin_s, 0);
  Texts names;
  for (const auto& [name, seconds] : seconds_of_name) names.push_back(name);
  std::ranges::stable_sort(names, std::greater{},
                           [&](const std::string& name) { return seconds_of_name[name]; });
  names.resize(std::min(names.size(), most_names));
  names.emplace_back("others");
  return names;
}

Pictures task_timeline(const ShownRun& shown) {
  const std::vector<IntervalRow> intervals = marked_intervals(shown.rows<IntervalRow>());
  if (intervals.empty()) return {};
  Pictures block{.names = longest_names(intervals), .blank_name = "none, or too short to be kept"};
  double end_s = shown.metric("elapsed_s") + or_zero(shown.metric("left_out_s"));
  bool has_others = false;
  for (const IntervalRow& interval : intervals) {
    end_s = std::fmax(end_s, interval.end_s);
    has_others = has_others || std::ranges::count(block.names, interval.name) == 0;
  }
  block.pictures = {task_picture(intervals, end_s, block.names)};
  if (!has_others && std::ranges::count(block.names, "others") == 1) block.names.pop_back();
  return block;
}

Charts frame_rate_charts(const ShownRun& shown) {
  constexpr std::size_t most_domains = 8;
  Charts block;
  const std::vector<IttFrameRow> domains = shown.rows<IttFrameRow>();
  for (const IttFrameRow& domain : domains | std::views::take(most_domains)) {
    std::vector<DurationBin> bins;
    for (const FrameRateRow& bin :
         shown.tables.rows_where(shown.run.run, &FrameRateRow::domain, domain.domain))
      bins.push_back({1 / bin.from_per_s, as_real(bin.frames), bin.class_});
    std::vector<ClassifiedBar> bars =
        duration_bars(bins, [](double seconds) { return brief_number(1 / seconds); });
    std::ranges::reverse(bars);
    block.charts.push_back(class_histogram(
        {.title = shortened(domain.domain, 40), .x_title = "frames a second, from", .y_title = "frames"},
        bars));
  }
  if (domains.size() > most_domains) block.charts.back().caption = "The further domains have no chart.";
  return block;
}

}  // namespace

Section waits_section(const ShownRun& shown) {
  Grid waits = shown.with_room(30).grid("", shown.rows<WaitRow>(),
                                        {{"Waited in"},
                                         heading("Time (s)", "Summed over threads and ranks."),
                                         heading("Count", "For a lock, the calls that found it taken."),
                                         heading("Longest"),
                                         {"Source"},
                                         {"Callers"}},
                                        [&](const WaitRow& row) -> Line {
                                          return {code_name(row.function),       seconds_cell(row.wait_s),
                                                  number(as_real(row.count), 0), duration_cell(row.longest_s),
                                                  shown.source(row.source),      callers_cell(row.callers)};
                                        });
  return {
      "waits",
      "Waits and locks",
      {remark("These are the waits in the C library's locks, conditions, sleeps and polls. Waiting at OpenMP "
              "barriers is under OpenMP, and busy waiting is spin time."),
       std::move(waits), creations_grid(shown, "thread"), creations_grid(shown, "lock")}};
}

Section marks_section(const ShownRun& shown) {
  const Grid tasks = shown.grid("", shown.rows<IttTaskRow>(),
                                {{"Task"},
                                 {"Domain"},
                                 heading("Time (s)", "With nested tasks; summed over threads and ranks."),
                                 heading("Count"),
                                 heading("Mean"),
                                 heading("Longest")},
                                [](const IttTaskRow& row) -> Line {
                                  return {code_name(row.task),         code_name(row.domain),
                                          seconds_cell(row.time_s),    number(as_real(row.count), 0),
                                          duration_cell(row.mean_s()), duration_cell(row.longest_s)};
                                });
  const Grid frames = shown.grid("", shown.rows<IttFrameRow>(),
                                 {{"Frames of"},
                                  heading("Count"),
                                  heading("Time (s)"),
                                  heading("A second"),
                                  heading("Slow", "Below 40 a second, or as --frame-thresholds says."),
                                  heading("Good", "From 40 a second, or as --frame-thresholds says."),
                                  heading("Fast", "From 100 a second, or as --frame-thresholds says.")},
                                 [](const IttFrameRow& row) -> Line {
                                   return {code_name(row.domain),        number(as_real(row.frames), 0),
                                           seconds_cell(row.time_s),     number(row.frames_per_s, 1),
                                           number(as_real(row.slow), 0), number(as_real(row.good), 0),
                                           number(as_real(row.fast), 0)};
                                 });
  return {
      "marks", "Marked tasks and frames", {task_timeline(shown), tasks, frames, frame_rate_charts(shown)}};
}

}  // namespace headroom::report
