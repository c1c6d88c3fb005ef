#pragma once

#include <span>
#include <vector>

#include "analysis/model/view_result.hpp"

// A row of a timeline, reduced to equal bins of time.
//
// A bin seldom holds one value. Showing the longest would hide a call that takes a tenth of every bin, so the
// time of a value that a bin does not show is carried over to the next bins where that value occurs. Each
// value then fills about as many bins as its share of the time, and none where it does not occur.

namespace headroom {

/// For values that are names, all finite. `steps` are as from steps_within(), and `range` is not empty.
Reals binned_codes(std::span<const Step> steps, TimeRange range, std::size_t bin_count);

/// For amounts: a bin is 0, or the mean over time of its finite values other than 0.
Reals binned_amounts(std::span<const Step> steps, TimeRange range, std::size_t bin_count);

}  // namespace headroom
