#pragma once

#include <span>
#include <vector>

#include "analysis/views/view_result.hpp"

// A row of a timeline, reduced to equal bins of time.
//
// A bin seldom holds one value. Showing the longest would hide a call that takes a tenth of every bin, and
// sampling at even steps would draw waves that the program does not have. So each bin is sampled at a random
// instant, the same in every row: a column is a true snapshot, and a value fills about its share of the time.

namespace headroom {

/// For values that are names. `steps` are as from steps_within(), and `range` is not empty.
Reals binned_codes(std::span<const Step> steps, TimeRange range, std::size_t bin_count);

/// For amounts: 0 where the sample is 0, and else the bin's mean over the time in which it is finite and not
/// 0.
Reals binned_amounts(std::span<const Step> steps, TimeRange range, std::size_t bin_count);

}  // namespace headroom
