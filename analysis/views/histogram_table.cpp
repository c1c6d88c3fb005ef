#include <numeric>

#include "analysis/views/histogram.hpp"
#include "analysis/views/value_labels.hpp"

namespace headroom::views {
namespace {

using TotalsByKey = std::map<HistogramIndex, HistogramTotals>;

class TotalsSum {
 public:
  void add(double value) {
    count_ += 1;
    sum_ += value;
    squares_ += value * value;
    if (is_absent(value)) return;
    highest_ = std::max(highest_, value);
    lowest_ = lower_non_zero(lowest_, value);
  }

  HistogramTotals totals() const {
    const double mean = sum_ / count_;
    const double highest = highest_ == -HUGE_VAL ? absent : highest_;
    return {sum_,
            mean,
            highest,
            lowest_,
            std::sqrt(std::abs((squares_ - count_ * (mean * mean)) / count_)),
            mean / highest};
  }

 private:
  double count_ = 0;
  double sum_ = 0;
  double squares_ = 0;
  double highest_ = -HUGE_VAL;
  double lowest_ = 0;
};

TotalsByKey totals_by(std::span<const HistogramCell> cells, HistogramIndex HistogramCell::* key) {
  std::map<HistogramIndex, TotalsSum> sums;
  for (const HistogramCell& cell : cells) sums[cell.*key].add(cell.value);
  TotalsByKey totals;
  for (const auto& [place, sum] : sums) totals.emplace_hint(totals.end(), place, sum.totals());
  return totals;
}

void sort_cells(std::vector<HistogramCell>& cells) {
  const auto place = [](const HistogramCell& cell) { return std::tie(cell.plane, cell.row, cell.column); };
  if (!std::ranges::is_sorted(cells, {}, place)) std::ranges::sort(cells, {}, place);
}

/// A range, unless each bin is one whole value.
std::string bin_label(const Bins& bins, HistogramIndex bin, const ValueLabels& labels, bool is_shortened) {
  const double start = bins.start_of(bin);
  if (bins.delta != 1 || bins.minimum != std::trunc(bins.minimum)) {
    const bool is_last = start + bins.delta >= bins.maximum;
    return fmt::format("[{}..{}{}", grouped_number(start, 2),
                       grouped_number(is_last ? bins.maximum : start + bins.delta, 2), is_last ? ']' : ')');
  }
  std::string label = labels(start);
  const std::size_t open = label.find('[');
  const std::size_t close = label.rfind(']');
  if (is_shortened && close != std::string::npos && open < close) label.erase(open, close - open + 1);
  return label;
}

class TableBuilder {
 public:
  TableBuilder(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins, std::size_t planes)
      : plan_(plan),
        histogram_(*plan.histogram()),
        trace_(trace),
        bins_(bins),
        rows_(histogram_rows(plan, trace.layout)) {
    if (!histogram_.hides_empty_columns && planes > 0) check_size(bins.columns.count, planes);
    table_.is_vertical = histogram_.is_vertical;
    for (const ObjectIndex row : rows_)
      table_.row_labels.push_back(trace.object_label(plan.window().level, row));
  }

  /// `cells` are sorted, and all of one plane.
  void add_plane(HistogramIndex bin, std::span<const HistogramCell> cells) {
    const double start = bins_.planes.start_of(bin);
    if (start <= histogram_.selected_plane && histogram_.selected_plane < start + bins_.planes.delta) {
      table_.selected_plane = table_.planes.size();
    }
    HistogramTable::Plane& plane = table_.planes.emplace_back();
    if (bins_.planes.count > 1) {
      const PlannedWindow& window = *plan_.plane_window();
      plane.label = bin_label(bins_.planes, bin, {plan_, window, trace_}, is_shortened(window));
    }
    const TotalsByKey totals = totals_by(cells, &HistogramCell::column);
    plane.columns = shown_columns(totals);
    place_cells(cells, totals, plane);
  }

  HistogramTable finish() && {
    const PlannedWindow& control = plan_.window();
    const ValueLabels labels(plan_, control, trace_);
    for (const HistogramTable::Plane& plane : table_.planes) {
      for (const HistogramIndex bin : plane.columns) {
        const auto [label, is_new] = table_.column_labels.try_emplace(bin);
        if (!is_new) continue;
        label->second = plan_.statistic()->counts_messages()
                            ? trace_.object_label(control.level, static_cast<ObjectIndex>(bin))
                            : bin_label(bins_.columns, bin, labels, is_shortened(control));
      }
    }
    return std::move(table_);
  }

 private:
  bool is_shortened(const PlannedWindow& window) const {
    return histogram_.has_short_labels && window.kind == ValueKind::event_value;
  }

  std::vector<HistogramIndex> shown_columns(const TotalsByKey& totals) {
    std::vector<HistogramIndex> columns;
    if (histogram_.hides_empty_columns) {
      for (const auto& [bin, of_column] : totals) {
        if (of_column[0] != 0) columns.push_back(bin);
      }
      check_size(columns.size());
    } else {
      columns.resize(bins_.columns.count);
      std::iota(columns.begin(), columns.end(), 0);
    }
    // "Custom" is an order made by hand, which no cfg holds.
    if (histogram_.sorts_columns && !is_same_name(histogram_.sort_criterion, "Custom"))
      sort_falling(columns, totals);
    if (histogram_.sorts_in_reverse) std::ranges::reverse(columns);
    return columns;
  }

  void check_size(std::size_t columns, std::size_t planes = 1) {
    fields_ += static_cast<double>(columns) * static_cast<double>(planes) *
               static_cast<double>(rows_.size() + histogram_total_names.size());
    if (columns <= most_shown_columns && fields_ <= most_histogram_fields) return;
    throw InputError(
        "{}: with {} columns, the table passes the limit of {} columns or {:.0f} fields; give wider bins, "
        "fewer rows, or hide the empty columns (HideCols, or -e)",
        plan_.title(), columns, most_shown_columns, most_histogram_fields);
  }

  /// Of equal columns, the later comes first.
  void sort_falling(std::vector<HistogramIndex>& columns, const TotalsByKey& totals) const {
    const auto* const criterion = std::ranges::find_if(histogram_total_names, [&](std::string_view name) {
      return is_same_name(name, histogram_.sort_criterion);
    });
    if (criterion == histogram_total_names.end()) {
      throw InputError("{}: unknown sort criterion '{}'", plan_.title(), histogram_.sort_criterion);
    }
    std::ranges::stable_sort(columns, {}, [&](HistogramIndex bin) {
      const auto found = totals.find(bin);
      const double key = found == totals.end() ? 0 : found->second[criterion - histogram_total_names.begin()];
      return is_absent(key) ? 0 : key;
    });
    std::ranges::reverse(columns);
  }

  void place_cells(std::span<const HistogramCell> cells, const TotalsByKey& totals,
                   HistogramTable::Plane& plane) const {
    std::map<HistogramIndex, HistogramIndex> place_of_bin;
    for (HistogramIndex place = 0; place < plane.columns.size(); ++place) {
      const auto found = totals.find(plane.columns[place]);
      if (found == totals.end()) continue;
      place_of_bin[found->first] = place;
      plane.column_totals[place] = found->second;
    }
    const auto place_of_row = [&](HistogramIndex row) {
      return static_cast<HistogramIndex>(std::ranges::lower_bound(rows_, row) - rows_.begin());
    };
    for (const HistogramCell& cell : cells) {
      const auto column = place_of_bin.find(cell.column);
      if (column != place_of_bin.end())
        plane.cells.push_back({cell.plane, place_of_row(cell.row), column->second, cell.value});
    }
    sort_cells(plane.cells);
    for (const auto& [row, of_row] : totals_by(cells, &HistogramCell::row))
      plane.row_totals[place_of_row(row)] = of_row;
  }

  const ViewPlan& plan_;
  const ViewHistogram& histogram_;
  const Trace& trace_;
  const HistogramBins& bins_;
  std::vector<ObjectIndex> rows_;
  HistogramTable table_;
  double fields_ = 0;
};

}  // namespace

HistogramTable histogram_table(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins,
                               HistogramCounts counts) {
  if (counts.has_too_many_cells) {
    throw InputError("{}: it fills more than {} cells, the limit; give wider bins or fewer rows",
                     plan.title(), most_histogram_cells);
  }
  std::vector<HistogramCell>& cells = counts.cells;
  for (const auto& [place, traffic] : counts.traffic) {
    cells.push_back({place[0], place[1], place[2], plan.statistic()->of_traffic(traffic)});
  }
  sort_cells(cells);
  std::vector<std::span<const HistogramCell>> planes;
  for (auto first = cells.begin(); first != cells.end();) {
    const auto end = std::ranges::upper_bound(first, cells.end(), first->plane, {}, &HistogramCell::plane);
    planes.emplace_back(first, end);
    first = end;
  }
  if (planes.empty() && !plan.plane_window()) planes.emplace_back();
  TableBuilder table(plan, trace, bins, planes.size());
  for (const auto& plane : planes) table.add_plane(plane.empty() ? 0 : plane.front().plane, plane);
  return std::move(table).finish();
}

}  // namespace headroom::views
