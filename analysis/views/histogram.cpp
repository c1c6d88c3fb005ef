#include "analysis/views/histogram.hpp"

#include <numeric>

#include "analysis/views/value_labels.hpp"

namespace headroom::views {
namespace {

/// The objects that a choice speaks of; none if the trace lacks any of them.
ObjectRange objects_of_choice(const RowChoice& choice, const TraceLayout& layout) {
  TraceLevel level = is_resource_level(choice.level) ? TraceLevel::node : TraceLevel::application;
  ObjectRange objects = layout.objects(level);
  for (const ObjectIndex parent : choice.parent) {
    if (parent >= objects.size()) return {};
    objects = layout.within(level, objects[parent], level_below(level));
    level = level_below(level);
  }
  if (choice.is_selected.size() > objects.size()) return {};
  return ObjectRange(objects[0], objects[0] + static_cast<ObjectIndex>(choice.is_selected.size()));
}

/// The selected objects within the window's zoom.
std::vector<ObjectIndex> zoomed_rows(const ViewWindow& window, const std::vector<bool>& is_selected) {
  const auto last = static_cast<ObjectIndex>(is_selected.size() - 1);
  std::vector<ObjectIndex> rows;
  for (ObjectIndex row = std::min(window.first_row, last); row <= std::min(window.last_row, last); ++row) {
    if (is_selected[row]) rows.push_back(row);
  }
  return rows;
}

TimeRange histogram_range(const ViewPlan& plan, const Trace& trace) {
  return plan.histogram()->covers_whole_trace ? TimeRange{0, static_cast<double>(trace.end())}
                                              : plan.window().time_range(trace);
}

void for_own_objects(const auto& objects, TraceLevel level, const ViewRows& rows, const RowProgress& progress,
                     auto visit) {
  double done = 0;
  for (const ObjectIndex object : objects) {
    if (rows.owns(level, object)) visit(object);
    progress(++done / static_cast<double>(objects.size()));
  }
}

/// The cells of one row, by plane and column.
class RowCells {
 public:
  BurstSums& at(HistogramIndex plane, HistogramIndex column) {
    const Key key{plane, column};
    Recent& recent = recent_[(plane * 37 + column) % recent_.size()];
    if (!recent.sums || recent.key != key) [[unlikely]] {
      recent = {key, &search({plane, column})};
    }
    return *recent.sums;
  }

  void finish(ObjectIndex row, const Statistic& statistic, const RowSums& constants,
              std::vector<HistogramCell>& out) {
    std::map<HistogramIndex, RowSums> planes;
    for (const auto& [key, sums] : cells_) {
      RowSums& plane = planes.try_emplace(key.first, constants).first->second;
      plane.count += sums.count;
      plane.time += sums.time;
      plane.time_in_non_zero_control += sums.time_in_non_zero_control;
    }
    for (const auto& [key, sums] : cells_) {
      const auto [plane, column] = key;
      out.push_back({plane, row, column, statistic.of_bursts(sums, planes.at(plane))});
    }
  }

 private:
  using Key = std::pair<HistogramIndex, HistogramIndex>;

  [[gnu::noinline]] BurstSums& search(Key key) { return cells_[key]; }

  struct Recent {
    Key key;
    BurstSums* sums = nullptr;
  };

  std::map<Key, BurstSums> cells_;
  std::array<Recent, 512> recent_;  ///< spares most bursts the search
};

/// Takes the place of RowCells where only their number is wanted.
class RowCellCounter {
 public:
  BurstSums& at(HistogramIndex plane, HistogramIndex column) {
    keys_.emplace_back(plane, column);
    return unused_;
  }

  /// Then starts anew.
  std::size_t take_count() {
    if (!std::ranges::is_sorted(keys_)) std::ranges::sort(keys_);
    const auto count = static_cast<std::size_t>(std::ranges::unique(keys_).begin() - keys_.begin());
    keys_.clear();
    return count;
  }

 private:
  std::vector<std::pair<HistogramIndex, HistogramIndex>> keys_;
  BurstSums unused_;
};

/// Whether the first `done` of `rows` rows have filled so many cells that all would pass the limit.
bool heads_for_limit(std::size_t cells, std::size_t done, std::size_t rows) {
  return cells > most_histogram_cells / 50 && cells / done * rows > most_histogram_cells / 2;
}

/// Cuts time wherever one of the three rows changes. `bins` is a copy, which the sums cannot alias.
[[gnu::noinline]] void add_bursts(const Steps& control, const Steps& data, const Steps& planes,
                                  HistogramBins bins, TimeRange range, TimeScale scale, bool needs_values,
                                  auto& cells) {
  const Step* c = control.data();
  const Step* d = data.data();
  const Step* p = planes.data();
  for (double time = range.begin; time < range.end;) {
    while (p[1].begin <= time) ++p;
    const double plane_end = std::min(p[1].begin, range.end);
    const auto plane = bins.planes.of(p->value);
    while (plane && time < plane_end) {
      while (c[1].begin <= time) ++c;
      while (d[1].begin <= time) ++d;
      const double end = std::min(std::min(c[1].begin, d[1].begin), plane_end);
      const double length = scale(end - std::exchange(time, end));
      const auto column = bins.columns.of(c->value);
      if (!column) continue;
      BurstSums& sums = cells.at(*plane, *column);
      sums.add_length(length, c->value);
      if (needs_values) sums.add_value(length, d->value);
    }
    time = plane_end;
  }
}

/// The row of `window` that holds `object` of the control window's level; without a window, 0 throughout.
class RowsAround {
 public:
  RowsAround(const ViewPlan& plan, const Trace& trace, ViewRows& rows)
      : layout_(trace.layout),
        level_(plan.window().level),
        rows_(rows),
        zeros_(std::make_shared<const Steps>(Steps{{0, 0}, {static_cast<double>(trace.end()), 0}})) {}

  ViewRows::RowPointer operator()(const PlannedWindow* window, ObjectIndex object) const {
    return window ? rows_.row(*window, layout_.containing(level_, object, window->level)) : zeros_;
  }

 private:
  const TraceLayout& layout_;
  TraceLevel level_;
  ViewRows& rows_;
  ViewRows::RowPointer zeros_;
};

HistogramCounts count_bursts(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins,
                             ViewRows& rows, const RowProgress& progress) {
  const PlannedWindow& control = plan.window();
  const TimeRange range = histogram_range(plan, trace);
  const std::array units{trace.unit, control.definition.unit, plan.data_window()->definition.unit};
  const TimeScale scale(trace.unit, units[plan.statistic()->unit]);
  const RowSums constants{.window_time = range.end - range.begin,
                          .to_control_unit = {trace.unit, control.definition.unit}};
  const RowsAround row_around(plan, trace, rows);
  const auto add_row = [&](ObjectIndex row, auto& cells) {
    add_bursts(*rows.row(control, row), *row_around(plan.data_window(), row),
               *row_around(plan.plane_window(), row), bins, range, scale,
               plan.statistic()->input == Statistic::values, cells);
  };
  std::vector<ObjectIndex> own = histogram_rows(plan, trace.layout);
  std::erase_if(own, [&](ObjectIndex row) { return !rows.owns(control.level, row); });

  HistogramCounts counts;
  bool has_counted_ahead = false;
  for (std::size_t done = 1; done <= own.size(); ++done) {
    RowCells cells;
    add_row(own[done - 1], cells);
    cells.finish(own[done - 1], *plan.statistic(), constants, counts.cells);
    // Filling the cells up to the limit would take gigabytes, so the rest are first only counted.
    std::size_t total = counts.cells.size();
    if (heads_for_limit(total, done, own.size()) && !std::exchange(has_counted_ahead, true)) {
      RowCellCounter counter;
      for (std::size_t later = done; later < own.size() && total <= most_histogram_cells; ++later) {
        add_row(own[later], counter);
        total += counter.take_count();
      }
    }
    if (total > most_histogram_cells) return {.has_too_many_cells = true};
    progress(static_cast<double>(done) / static_cast<double>(own.size()));
  }
  return counts;
}

/// A message counts at each of its ends, once for each of its times, logical and physical, that the filter
/// keeps.
class MessageCounter {
 public:
  MessageCounter(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins, ViewRows& rows)
      : plan_(plan),
        trace_(trace),
        bins_(bins),
        filter_(plan.filter_of(plan.window())),
        range_(histogram_range(plan, trace)),
        shown_(histogram_rows(plan, trace.layout)),
        row_around_(plan, trace, rows) {}

  void add_thread(ObjectIndex thread, HistogramCounts& counts) {
    std::map<ObjectIndex, ViewRows::RowPointer> plane_rows;  // a thread may move between CPUs
    for (const MessageRecord& message : trace_.records.of(thread).messages()) {
      if (filter_.passing_points(message, trace_.layout) == 0) continue;
      const auto add_end = [&](Statistic::Input direction, TraceTime time) {
        const bool is_sent = direction == Statistic::sent;
        const ObjectIndex row = object_of(is_sent ? message.send : message.receive);
        const ObjectIndex partner = object_of(is_sent ? message.receive : message.send);
        if (partner == no_object || !std::ranges::binary_search(shown_, row)) return;
        ViewRows::RowPointer& planes = plane_rows[row];
        if (!planes) planes = row_around_(plan_.plane_window(), row);
        const auto plane = plane_at(*planes, static_cast<double>(time));
        if (!plane) return;
        Traffic& cell = counts.traffic[{*plane, row, partner}];  // it exists for traffic in either direction
        if (direction == plan_.statistic()->input) cell.merge(Traffic::of_message(message.bytes));
      };
      const bool sends = message.send.thread == thread;
      const bool receives = message.receive.thread == thread;
      if (sends && filter_.keeps_logical()) add_end(Statistic::sent, message.send.logical);
      if (sends && filter_.keeps_physical()) add_end(Statistic::sent, message.send.physical);
      if (receives && filter_.keeps_logical()) add_end(Statistic::received, message.arrival());
      if (receives && filter_.keeps_physical()) add_end(Statistic::received, message.receive.physical);
    }
    counts.has_too_many_cells = counts.traffic.size() > most_histogram_cells;
  }

 private:
  ObjectIndex object_of(const MessageRecord::End& end) const {
    return object_at(end, plan_.window().level, trace_.layout);
  }

  std::optional<HistogramIndex> plane_at(const Steps& planes, double time) const {
    if (time < range_.begin || time > range_.end) return std::nullopt;
    return bins_.planes.of(steps_within(planes, {time, time}).front().value);
  }

  const ViewPlan& plan_;
  const Trace& trace_;
  const HistogramBins& bins_;
  const RecordFilter& filter_;
  TimeRange range_;
  std::vector<ObjectIndex> shown_;
  RowsAround row_around_;
};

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

std::vector<ObjectIndex> selected_rows(const PlannedWindow& window, const TraceLayout& layout) {
  std::vector<bool> is_selected(layout.count(window.level), true);
  for (const RowChoice& choice : window.definition.rows) {
    if (choice.level != window.level) continue;
    std::size_t place = 0;
    for (const ObjectIndex object : objects_of_choice(choice, layout))
      is_selected[object] = choice.is_selected[place++];
  }
  return zoomed_rows(window.definition, is_selected);
}

std::vector<ObjectIndex> histogram_rows(const ViewPlan& plan, const TraceLayout& layout) {
  const auto& listed = plan.histogram()->rows;
  if (!listed) return selected_rows(plan.window(), layout);
  std::vector<bool> is_selected(layout.count(plan.window().level), listed->empty());
  for (const ObjectIndex row : *listed) {
    if (row < is_selected.size()) is_selected[row] = true;
  }
  return zoomed_rows(plan.window().definition, is_selected);
}

void AxisExtremes::merge(const AxisExtremes& other) {
  columns.merge(other.columns);
  planes.merge(other.planes);
}

void HistogramCounts::merge(HistogramCounts&& other) {
  cells.insert(cells.end(), other.cells.begin(), other.cells.end());
  traffic.merge(other.traffic);
  for (const auto& [place, more] : other.traffic) traffic.at(place).merge(more);
  has_too_many_cells |= other.has_too_many_cells || cells.size() + traffic.size() > most_histogram_cells;
  if (has_too_many_cells) *this = {.has_too_many_cells = true};
}

AxisExtremes measure_rows(const ViewPlan& plan, const Trace& trace, ViewRows& rows,
                          const RowProgress& progress) {
  // As in Paraver, the step after the range counts too.
  const auto measure = [&, range = histogram_range(plan, trace)](const PlannedWindow& window) {
    Extremes extremes;
    for_own_objects(selected_rows(window, trace.layout), window.level, rows, progress,
                    [&](ObjectIndex row) { extremes.add(steps_within(*rows.row(window, row), range)); });
    return extremes;
  };
  const ViewHistogram& histogram = *plan.histogram();
  AxisExtremes extremes;
  if (histogram.columns.is_automatic && !plan.statistic()->counts_messages())
    extremes.columns = measure(plan.window());
  if (histogram.has_planes() && histogram.planes.is_automatic)
    extremes.planes = measure(*plan.plane_window());
  return extremes;
}

HistogramBins choose_bins(const ViewPlan& plan, const Trace& trace, const AxisExtremes& extremes) {
  const ViewHistogram& histogram = *plan.histogram();
  HistogramBins bins;
  try {
    bins.columns = plan.statistic()->counts_messages()
                       ? Bins{.count = trace.layout.count(plan.window().level)}
                       : column_bins(histogram, plan.window().definition, extremes.columns);
    if (histogram.has_planes())
      bins.planes = plane_bins(histogram, plan.plane_window()->definition, extremes.planes);
  } catch (const InputError& error) {
    throw InputError("{}: {}", plan.title(), error.what());
  }
  return bins;
}

HistogramCounts count_rows(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins,
                           ViewRows& rows, const RowProgress& progress) {
  if (!plan.statistic()->counts_messages()) return count_bursts(plan, trace, bins, rows, progress);
  MessageCounter counter(plan, trace, bins, rows);
  HistogramCounts counts;
  for_own_objects(trace.layout.objects(TraceLevel::thread), TraceLevel::thread, rows, progress,
                  [&](ObjectIndex thread) {
                    if (!counts.has_too_many_cells) counter.add_thread(thread, counts);
                  });
  return counts;
}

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
