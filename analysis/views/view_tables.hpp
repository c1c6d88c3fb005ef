#pragma once

#include <map>
#include <string>
#include <vector>

#include "analysis/views/view_rows.hpp"

// Views as a store holds them: `views`, `timelines`, `timeline_values`, `histograms` and `heat_maps`, all
// still without a `run` column.

namespace headroom {

inline constexpr std::size_t timeline_bin_count = 500;
inline constexpr std::size_t most_picture_rows = 128;
inline constexpr std::size_t most_picture_columns = 256;
inline constexpr std::size_t most_picture_planes = 4;
/// A histogram with more cells is stored only as its heat map.
inline constexpr std::size_t most_stored_cells = 250'000;

struct BinnedRow {
  Reals amounts;
  Reals codes;  ///< only if the row's values can be names

  void serialize(auto& archive) { archive(amounts, codes); }
};
using BinnedRows = std::map<ObjectIndex, BinnedRow>;

/// Of the rows that the timeline shows, those that this rank owns.
BinnedRows bin_timeline(const views::ViewPlan& plan, const Trace& trace, views::ViewRows& rows,
                        const std::function<void(double)>& progress);

struct StoredView {
  Tables tables;
  bool is_blank = true;  ///< 0 throughout, or without cells
};

/// `view` names the view in all tables.
StoredView stored_timeline(const std::string& view, const views::ViewPlan& plan, const Trace& trace,
                           const BinnedRows& rows);
StoredView stored_histogram(const std::string& view, const views::ViewPlan& plan, const Trace& trace,
                            const HistogramTable& histogram);

}  // namespace headroom
