#include "analysis/views/view_tables.hpp"

#include <fmt/format.h>

#include <numeric>
#include <random>

#include "analysis/views/histogram.hpp"
#include "analysis/views/rows.hpp"
#include "analysis/views/value_labels.hpp"

namespace headroom {
namespace {

double time_in_bins(double place, TimeRange range, std::size_t bin_count) {
  return range.begin + (range.end - range.begin) * place / static_cast<double>(bin_count);
}

/// The first or the last step for a time outside them all.
std::size_t step_at(std::span<const Step> steps, double time) {
  const auto second = steps.begin() + 1;
  return static_cast<std::size_t>(std::ranges::upper_bound(second, steps.end() - 1, time, {}, &Step::begin) -
                                  second);
}

double mean_of_non_zero(std::span<const Step> steps, TimeRange bin) {
  double time = 0;
  double integral = 0;
  for (std::size_t index = step_at(steps, bin.begin);
       index + 1 < steps.size() && steps[index].begin < bin.end; ++index) {
    const double value = steps[index].value;
    if (value == 0 || !std::isfinite(value)) continue;
    const double length = std::min(steps[index + 1].begin, bin.end) - std::max(steps[index].begin, bin.begin);
    time += length;
    integral += value * length;
  }
  return time > 0 ? integral / time : 0;
}

using views::ValueKind;

std::string unit_of(const views::PlannedWindow& window) {
  const std::string time(unit_symbol(window.definition.unit));
  return window.kind == ValueKind::time        ? time
         : window.kind == ValueKind::bytes     ? "bytes"
         : window.kind == ValueKind::bandwidth ? "bytes/" + time
                                               : "";
}

std::string unit_of_cells(const views::ViewPlan& plan) {
  const std::string_view name = plan.statistic()->name;
  if (name.starts_with('%')) return "%";
  if (name.starts_with('#') || name == "Integral") return "";
  if (plan.statistic()->counts_messages()) return "bytes";
  if (plan.statistic()->input == views::Statistic::values) return unit_of(*plan.data_window());
  return std::string(unit_symbol(plan.window().definition.unit));
}

Table views_table(const std::string& view, const views::ViewPlan& plan, const Trace& trace,
                  std::size_t object_count, const std::string& reduction) {
  std::vector<ViewRow> rows;
  const views::PlannedWindow& window = plan.window();
  const ViewHistogram* histogram = plan.histogram();
  const TimeRange range = histogram && histogram->covers_whole_trace
                              ? TimeRange{0, static_cast<double>(trace.end())}
                              : window.time_range(trace);
  const TimeScale seconds(trace.unit, TimeUnit::seconds);
  std::string control;
  if (histogram && !plan.statistic()->counts_messages())
    control = window.definition.name + (unit_of(window).empty() ? "" : " (" + unit_of(window) + ")");
  const bool has_data = histogram && plan.statistic()->input == views::Statistic::values;
  rows.push_back({.view = view,
                  .name = plan.name(),
                  .kind = histogram ? "histogram" : "timeline",
                  .level = std::string(level_name(window.level)),
                  .objects = object_count,
                  .statistic = std::string(histogram ? plan.statistic()->name : ""),
                  .control = control,
                  .data = has_data ? plan.data_window()->definition.name : "",
                  .unit = histogram ? unit_of_cells(plan) : unit_of(window),
                  .begin_s = seconds(range.begin),
                  .end_s = seconds(range.end),
                  .reduction = reduction});
  return rows;
}

/// One object of each of `most_picture_rows` equal groups. Its place in the group follows the golden ratio,
/// so that no period, such as the threads of a task, always gives the same kind of object.
std::vector<ObjectIndex> drawn_rows(const std::vector<ObjectIndex>& all) {
  if (all.size() <= most_picture_rows) return all;
  std::vector<ObjectIndex> drawn;
  for (std::size_t group = 0; group < most_picture_rows; ++group) {
    const std::size_t first = group * all.size() / most_picture_rows;
    const std::size_t size = (group + 1) * all.size() / most_picture_rows - first;
    drawn.push_back(all[first + (group * 40'503 % 65'536) * size / 65'536]);
  }
  return drawn;
}

bool can_be_names(const views::PlannedWindow& window, std::span<const Step> steps) {
  const bool has_labels = window.kind == ValueKind::state || window.kind == ValueKind::event_type;
  return (window.definition.is_code_coloured || has_labels) && unit_of(window).empty() &&
         std::ranges::all_of(steps,
                             [](const Step& step) { return step.value - std::trunc(step.value) == 0; });
}

Table timeline_values(const std::string& view, const views::ValueLabels& labels, const BinnedRows& rows) {
  std::map<double, std::size_t> bins_of_code;
  for (const auto& [object, row] : rows) {
    for (const double code : row.codes) ++bins_of_code[code];
  }
  std::vector<TimelineValueRow> table_rows;
  table_rows.reserve(bins_of_code.size());
  for (const auto& [code, bins] : bins_of_code) {
    table_rows.push_back({.view = view,
                          .value = code,
                          .label = labels(code),
                          .share_pct = 100 * static_cast<double>(bins) /
                                       static_cast<double>(rows.size() * timeline_bin_count)});
  }
  return table_rows;
}

Table histogram_cells(const std::string& view, const HistogramTable& histogram) {
  std::vector<HistogramRow> rows;
  for (const HistogramTable::Plane& plane : histogram.planes) {
    for (const HistogramCell& cell : plane.cells) {
      rows.push_back({.view = view,
                      .plane = plane.label,
                      .row = histogram.row_labels[cell.row],
                      .column = histogram.column_labels.at(plane.columns[cell.column]),
                      .value = cell.value});
    }
  }
  return rows;
}

/// The selected plane, then those with the largest sums.
std::vector<const HistogramTable::Plane*> drawn_planes(const HistogramTable& histogram) {
  std::vector<std::pair<double, const HistogramTable::Plane*>> by_weight;
  for (const HistogramTable::Plane& plane : histogram.planes) {
    double sum = 0;
    for (const HistogramCell& cell : plane.cells) sum += std::fmax(std::abs(cell.value), 0);
    const bool is_selected = &plane == &histogram.planes[histogram.selected_plane];
    if (!plane.cells.empty()) by_weight.emplace_back(is_selected ? -HUGE_VAL : -sum, &plane);
  }
  std::ranges::sort(by_weight);
  std::vector<const HistogramTable::Plane*> planes;
  for (const auto& entry : by_weight | std::views::take(most_picture_planes)) planes.push_back(entry.second);
  return planes;
}

std::size_t group_size(std::size_t count, std::size_t most) { return (count + most - 1) / most; }

/// Where a plane has too many rows or columns, neighbours share a cell, which shows the largest of them.
void add_heat_map(const std::string& view, const HistogramTable& histogram,
                  const HistogramTable::Plane& plane, Tables& tables) {
  std::vector<HeatMapRow> rows;
  std::vector<HeatMapColumnRow> columns;
  const auto group_label = [](const std::string& first, std::size_t size) {
    return size == 1 ? first : first + " …";
  };
  const std::size_t down = group_size(histogram.row_labels.size(), most_picture_rows);
  const std::size_t across = group_size(plane.columns.size(), most_picture_columns);
  for (std::size_t column = 0; column < plane.columns.size(); column += across)
    columns.push_back({.view = view,
                       .plane = plane.label,
                       .column = group_label(histogram.column_labels.at(plane.columns[column]), across)});
  std::vector cells(group_size(histogram.row_labels.size(), down), Reals(columns.size(), absent));
  for (const HistogramCell& cell : plane.cells) {
    double& largest = cells[cell.row / down][cell.column / across];
    largest = std::fmax(largest, cell.value);
  }
  rows.reserve(cells.size());
  for (std::size_t row = 0; row < cells.size(); ++row) {
    rows.push_back({.view = view,
                    .plane = plane.label,
                    .row = group_label(histogram.row_labels[row * down], down),
                    .values = fmt::format("{:.6g}", fmt::join(cells[row], " "))});
  }
  tables.add(rows);
  tables.add(columns);
}

}  // namespace

Reals binned_codes(std::span<const Step> steps, TimeRange range, std::size_t bin_count) {
  std::mt19937 instants;  // the standard fixes its numbers, so pictures are the same everywhere
  Reals bins(bin_count);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const double place = static_cast<double>(bin) + 0x1p-32 * static_cast<double>(instants());
    bins[bin] = steps[step_at(steps, time_in_bins(place, range, bin_count))].value;
  }
  return bins;
}

Reals binned_amounts(std::span<const Step> steps, TimeRange range, std::size_t bin_count) {
  const auto start_of = [&](std::size_t bin) {
    return time_in_bins(static_cast<double>(bin), range, bin_count);
  };
  Reals bins = binned_codes(steps, range, bin_count);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    if (bins[bin] != 0) bins[bin] = mean_of_non_zero(steps, {start_of(bin), start_of(bin + 1)});
  }
  return bins;
}

BinnedRows bin_timeline(const views::ViewPlan& plan, const Trace& trace, views::ViewRows& rows,
                        const std::function<void(double)>& progress) {
  const views::PlannedWindow& window = plan.window();
  const TimeRange range = window.time_range(trace);
  BinnedRows binned;
  if (!(range.begin < range.end)) return binned;
  for (const ObjectIndex object : drawn_rows(views::selected_rows(window, trace.layout))) {
    if (!rows.owns(window.level, object)) continue;
    const auto row = rows.row(window, object);
    const std::span<const Step> steps = steps_within(*row, range);
    binned[object] = {binned_amounts(steps, range, timeline_bin_count),
                      can_be_names(window, steps) ? binned_codes(steps, range, timeline_bin_count) : Reals()};
    progress((object + 1.0) / trace.layout.count(window.level));
  }
  return binned;
}

StoredView stored_timeline(const std::string& view, const views::ViewPlan& plan, const Trace& trace,
                           const BinnedRows& rows) {
  const views::PlannedWindow& window = plan.window();
  const bool has_names = std::ranges::none_of(rows, [](const auto& row) { return row.second.codes.empty(); });
  std::vector<ViewTimelineRow> timelines;
  bool is_blank = true;
  for (const auto& [object, row] : rows) {
    const Reals& values = has_names ? row.codes : row.amounts;
    is_blank &= std::ranges::all_of(values, [](double value) { return value == 0; });
    timelines.push_back({.view = view,
                         .row = trace.object_label(window.level, object),
                         .values = has_names ? fmt::format("{}", fmt::join(values, " "))
                                             : fmt::format("{:.5g}", fmt::join(values, " "))});
  }
  Tables tables;
  const std::size_t count = views::selected_rows(window, trace.layout).size();
  const std::string sampled = fmt::format("{} of {} rows, spread over all.", rows.size(), count);
  tables.add(views_table(view, plan, trace, count, rows.size() < count ? sampled : ""));
  tables.add(timelines);
  if (has_names) tables.add(timeline_values(view, views::ValueLabels(plan, window, trace), rows));
  return {std::move(tables), is_blank};
}

StoredView stored_histogram(const std::string& view, const views::ViewPlan& plan, const Trace& trace,
                            const HistogramTable& histogram) {
  std::size_t cell_count = 0;
  for (const HistogramTable::Plane& plane : histogram.planes) cell_count += plane.cells.size();
  Tables tables;
  bool shares_cells = histogram.row_labels.size() > most_picture_rows;
  for (const HistogramTable::Plane* plane : drawn_planes(histogram)) {
    add_heat_map(view, histogram, *plane, tables);
    shares_cells |= plane->columns.size() > most_picture_columns;
  }
  Texts reductions;
  if (shares_cells) reductions.emplace_back("Neighbours share a cell, which shows the largest of them.");
  if (histogram.planes.size() > most_picture_planes)
    reductions.push_back(fmt::format("{} of {} planes.", most_picture_planes, histogram.planes.size()));
  if (cell_count > most_stored_cells) {
    reductions.push_back(
        fmt::format("Its {} cells are too many for the store; 'headroom view' writes them all.", cell_count));
  } else {
    tables.add(histogram_cells(view, histogram));
  }
  tables.add(views_table(view, plan, trace, histogram.row_labels.size(),
                         fmt::format("{}", fmt::join(reductions, " "))));
  return {std::move(tables), cell_count == 0};
}

}  // namespace headroom
