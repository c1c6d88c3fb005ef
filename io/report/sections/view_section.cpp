#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <ranges>
#include <tuple>

#include "analysis/runs/rows.hpp"
#include "analysis/views/rows.hpp"
#include "io/report/render/escape.hpp"
#include "io/report/sections/sections.hpp"
#include "io/report/sections/shown_runs.hpp"

namespace headroom::report {
namespace {

/// Views are drawn until they reach either limit. A number in a table takes the room of about 40 pixels.
constexpr std::size_t most_drawn_views = 60;
constexpr std::size_t most_drawn_cells = 4'000'000;
constexpr std::size_t least_cells_of_picture = 20'000;

/// One view's row of `views` in one run.
struct ViewOfRun {
  RunRow run;
  ViewRow view;

  template <class Row>
  std::vector<Row> rows(const Tables& tables) const {
    return tables.rows_where(run.run, &Row::view, view.view);
  }
};
using ViewInRuns = std::vector<ViewOfRun>;

/// In the order in which they first occur.
std::vector<ViewInRuns> views_in_runs(const Tables& tables) {
  std::vector<ViewInRuns> views;
  std::map<std::pair<std::string, std::string>, std::size_t> place_of_view;
  for (const RunRow& run : shown_runs<ViewRow>(tables, most_runs_in_charts)) {
    for (const ViewRow& view : tables.rows<ViewRow>(run.run)) {
      const auto [entry, is_new] = place_of_view.try_emplace({view.view, view.name}, views.size());
      if (is_new) views.emplace_back();
      views[entry->second].push_back({run, view});
    }
  }
  return views;
}

Reals numbers_in(const std::string& text) {
  Reals numbers;
  char* end = nullptr;
  for (const char* at = text.c_str();; at = end) {
    const double number = std::strtod(at, &end);
    if (end == at) return numbers;
    numbers.push_back(number);
  }
}

template <class Row>
Picture picture_of(const ViewOfRun& source, const std::vector<Row>& rows, const Texts& column_labels = {}) {
  Picture picture{.title = run_label(source.run),
                  .row_labels = texts_of(rows, &Row::row),
                  .column_labels = column_labels,
                  .begin_s = source.view.begin_s,
                  .end_s = source.view.end_s,
                  .caption = source.view.reduction};
  for (const Row& row : rows) picture.rows.push_back(numbers_in(row.values));
  const std::size_t width = picture.column_labels.empty() ? picture.width() : picture.column_labels.size();
  for (Reals& row : picture.rows) row.resize(width, absent);
  return picture;
}

/// The labels of the values other than 0, those that fill most of the pictures first. Runs may number the
/// same label differently.
Texts names_by_share(const Tables& tables, const ViewInRuns& view) {
  std::map<std::string, double> share_of_name;
  for (const ViewOfRun& source : view) {
    for (const TimelineValueRow& value : source.rows<TimelineValueRow>(tables)) {
      if (value.value != 0) share_of_name[value.label] += value.share_pct;
    }
  }
  Texts names;
  for (const auto& [name, share] : share_of_name) names.push_back(name);
  std::ranges::stable_sort(names, std::greater{},
                           [&](const std::string& name) { return share_of_name[name]; });
  return names;
}

Pictures timelines_of(const Tables& tables, const ViewInRuns& view) {
  Pictures block{.unit = view.front().view.unit};
  const auto has_names = [&](const ViewOfRun& source) {
    return !source.rows<TimelineValueRow>(tables).empty();
  };
  if (std::ranges::all_of(view, has_names)) block.names = names_by_share(tables, view);
  if (block.names.empty()) block.blank_name = "0";
  std::map<std::string_view, double> place_of_name;
  for (const std::string& name : block.names) place_of_name.emplace(name, place_of_name.size());

  for (const ViewOfRun& source : view) {
    std::map<double, double> place_of_code;
    for (const TimelineValueRow& value : source.rows<TimelineValueRow>(tables)) {
      const std::string& label = value.label;
      if (value.value == 0) block.blank_name = label == "End" || label == "value 0" ? "none" : label;
      if (place_of_name.contains(label)) place_of_code[value.value] = place_of_name[label];
    }
    Picture& picture = block.pictures.emplace_back(picture_of(source, source.rows<ViewTimelineRow>(tables)));
    for (double& value : picture.rows | std::views::join)
      value = value == 0 ? absent : block.names.empty() ? value : place_of_code[value];
  }
  return block;
}

Pictures heat_maps_of(const Tables& tables, const ViewInRuns& view) {
  Pictures block{.unit = view.front().view.unit};
  for (const ViewOfRun& source : view) {
    const std::vector<HeatMapRow> rows = source.rows<HeatMapRow>(tables);
    const std::vector<HeatMapColumnRow> columns = source.rows<HeatMapColumnRow>(tables);
    Texts planes = texts_of(rows, &HeatMapRow::plane);
    planes.erase(std::ranges::unique(planes).begin(), planes.end());
    for (const std::string& plane : planes) {
      Picture& picture = block.pictures.emplace_back(
          picture_of(source, where(rows, &HeatMapRow::plane, plane),
                     texts_of(where(columns, &HeatMapColumnRow::plane, plane), &HeatMapColumnRow::column)));
      if (!plane.empty()) picture.title += " · " + plane;
    }
  }
  return block;
}

Paragraph view_heading(const ViewRow& view) {
  const std::string& control = view.control;
  const std::string& data = view.data;
  const std::string what = view.kind == "timeline"
                               ? fmt::format("by {}, over time", view.level)
                               : fmt::format("{}{}, by {} and {}", view.statistic,
                                             data.empty() ? "" : " of " + shortened(data, 100), view.level,
                                             control.empty() ? "partner" : shortened(control, 100));
  const std::string& name = view.name.empty() ? view.view : view.name;
  return {{{shortened(name, 200), Style::strong, view.view}, {" · " + what, Style::muted}}};
}

}  // namespace

Section views_section(const Tables& tables) {
  Section section{"views", "Trace views"};
  const std::vector<ViewInRuns> views = views_in_runs(tables);
  if (views.empty()) return section;
  section.blocks.emplace_back(
      remark("Each column of a timeline is a snapshot at a random instant of "
             "its time, so what is too short to draw still fills about its true share of the row."));
  std::size_t drawn = 0;
  for (std::size_t cells = 0; drawn < std::min(views.size(), most_drawn_views) && cells < most_drawn_cells;) {
    const ViewInRuns& view = views[drawn++];
    const ViewRow& first = view.front().view;
    Pictures block = first.kind == "timeline" ? timelines_of(tables, view) : heat_maps_of(tables, view);
    for (const Picture& picture : block.pictures)
      cells += std::max(picture.rows.size() * picture.width(), least_cells_of_picture);
    section.blocks.emplace_back(view_heading(first));
    section.blocks.push_back(block.pictures.empty() ? Block(remark("It has no cells."))
                                                    : Block(std::move(block)));
  }
  if (drawn < views.size()) {
    section.blocks.emplace_back(
        remark(fmt::format("{} more views are in the store only: 'headroom show STORE views' lists them.",
                           views.size() - drawn)));
  }
  return section;
}

}  // namespace headroom::report
