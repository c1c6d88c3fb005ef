#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// A value that holds from `begin`, in the trace's unit, until the next step begins.
struct Step {
  double begin;
  double value;
};

/// One row of a timeline. The first step begins at 0, and the last at the end of the trace, so there are at
/// least two. Neighbours may be equal, and a step may have no length.
using Steps = std::vector<Step>;

struct TimeRange {
  double begin = 0;
  double end = 0;
};

/// The steps that overlap `range`, unclipped, and one more that only gives the end of the last.
inline std::span<const Step> steps_within(const Steps& steps, TimeRange range) {
  const auto last = steps.end() - 1;
  const auto second = std::ranges::upper_bound(steps.begin() + 1, last, range.begin, {}, &Step::begin);
  return {second - 1, std::ranges::lower_bound(second, last, range.end, {}, &Step::begin) + 1};
}

/// A plane, row or column of a histogram. Bins of width 1 over addresses need more than 32 bits.
using HistogramIndex = std::uint64_t;

struct HistogramCell {
  HistogramIndex plane = 0;
  HistogramIndex row = 0;
  HistogramIndex column = 0;
  double value = 0;

  void serialize(auto& archive) { archive(plane, row, column, value); }
};

inline constexpr std::array histogram_total_names{"Total",   "Average", "Maximum",
                                                  "Minimum", "StDev",   "Avg/Max"};
/// Over the cells that exist in one column or row, in the order of the names.
using HistogramTotals = std::array<double, histogram_total_names.size()>;
inline constexpr HistogramTotals totals_of_no_cells{0, 0, 0, 0, 0, absent};

/// A finished histogram. Only the cells that got a burst or a message exist.
struct HistogramTable {
  struct Plane {
    std::string label;                    ///< empty unless there are several bins for planes
    std::vector<HistogramIndex> columns;  ///< those shown, in their order: keys of `column_labels`
    std::vector<HistogramCell>
        cells;  ///< by row, then column; these are places in `row_labels` and `columns`
    std::map<HistogramIndex, HistogramTotals> column_totals;  ///< by place, where there are cells
    std::map<HistogramIndex, HistogramTotals> row_totals;

    void serialize(auto& archive) { archive(label, columns, cells, column_totals, row_totals); }
  };

  Texts row_labels;
  std::map<HistogramIndex, std::string> column_labels;  ///< by bin
  std::vector<Plane> planes;  ///< a 2D histogram has one; a 3D one, those with cells
  std::size_t selected_plane = 0;
  bool is_vertical = false;  ///< to be shown with the rows across

  void serialize(auto& archive) { archive(row_labels, column_labels, planes, selected_plane, is_vertical); }
};

}  // namespace headroom
