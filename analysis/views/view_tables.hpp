#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "analysis/views/view_result.hpp"
#include "analysis/views/view_rows.hpp"

// Views as a store holds them: `views`, `timelines`, `timeline_values`, `histograms` and `heat_maps`, all
// still without a `run` column.

namespace headroom {

// A row of a timeline, reduced to equal bins of time.
//
// A bin seldom holds one value. Showing the longest would hide a call that takes a tenth of every bin, and
// sampling at even steps would draw waves that the program does not have. So each bin is sampled at a random
// instant, the same in every row: a column is a true snapshot, and a value fills about its share of the time.

/// For values that are names. `steps` are as from steps_within(), and `range` is not empty.
Reals binned_codes(std::span<const Step> steps, TimeRange range, std::size_t bin_count);

/// For amounts: 0 where the sample is 0, and else the bin's mean over the time in which it is finite and not
/// 0.
Reals binned_amounts(std::span<const Step> steps, TimeRange range, std::size_t bin_count);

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
