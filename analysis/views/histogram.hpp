#pragma once

#include <array>
#include <functional>
#include <map>

#include "analysis/views/bins.hpp"
#include "analysis/views/view_rows.hpp"

// A histogram is made in four steps: each rank measures its rows; all choose the same bins from the merged
// extremes; each counts its rows; and one makes the table from the merged counts.

namespace headroom::views {

/// The most cells that may exist, and the most fields, empty ones too, of the table.
inline constexpr std::size_t most_histogram_cells = 50'000'000;
inline constexpr double most_histogram_fields = 2e9;
inline constexpr std::size_t most_shown_columns = 1'000'000;

struct AxisExtremes {
  Extremes columns, planes;

  void merge(const AxisExtremes& other);
  void serialize(auto& archive) { archive(columns, planes); }
};

struct HistogramBins {
  Bins columns, planes;
};

/// Rows and columns are objects and bins here.
struct HistogramCounts {
  using Place = std::array<HistogramIndex, 3>;  ///< plane, row, column

  std::vector<HistogramCell> cells;
  std::map<Place, Traffic> traffic;  ///< for message statistics, whose rows may span ranks
  bool has_too_many_cells = false;

  void merge(HistogramCounts&& other);
  void serialize(auto& archive) { archive(cells, traffic, has_too_many_cells); }
};

/// Told the fraction of the rows that is done.
using RowProgress = std::function<void(double)>;

/// The objects that a window selects, and those that a histogram shows, in rising order.
std::vector<ObjectIndex> selected_rows(const PlannedWindow& window, const TraceLayout& layout);
std::vector<ObjectIndex> histogram_rows(const ViewPlan& plan, const TraceLayout& layout);

AxisExtremes measure_rows(const ViewPlan& plan, const Trace& trace, ViewRows& rows,
                          const RowProgress& progress);
HistogramBins choose_bins(const ViewPlan& plan, const Trace& trace, const AxisExtremes& extremes);
HistogramCounts count_rows(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins,
                           ViewRows& rows, const RowProgress& progress);
/// Adds totals and labels, and hides and sorts columns. Fails above the limits.
HistogramTable histogram_table(const ViewPlan& plan, const Trace& trace, const HistogramBins& bins,
                               HistogramCounts counts);

}  // namespace headroom::views
