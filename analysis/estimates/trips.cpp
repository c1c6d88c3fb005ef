#include "analysis/estimates/trips.hpp"

#include <algorithm>
#include <numeric>

namespace headroom::estimates {
namespace {

constexpr std::size_t fewest_positions = 10;

double mean_of(const Reals& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

/// From places in an instance, counted from 1. For a fixed count T they are uniform on 1..T, with the mean
/// (T + 1) / 2 and a standard deviation of 0.29 T; a clearly lower mean shows that instances differ.
Trips from_positions(const Reals& positions) {
  if (positions.size() < fewest_positions) return {};
  const auto samples = static_cast<double>(positions.size());
  const double furthest = std::ranges::max(positions);
  const double by_mean = 2 * mean_of(positions) - 1;
  // The first and last iterations of a short loop draw more than their share, so it needs a wider margin.
  const double margin = furthest * (3 * 0.58 / std::sqrt(samples) + (furthest < 32 ? 0.25 : 0));
  if (by_mean < furthest - margin) return {by_mean, true};
  return {std::ceil(furthest + furthest / samples) - 1};
}

}  // namespace

Trips count_trips(std::span<const ReplayedSample> replays) {
  Reals totals;
  Reals from_start;
  Reals from_end;
  double furthest_share = 0;
  for (const ReplayedSample& replayed : replays) {
    if (replayed.is_close_pair) break;
    if (replayed.begun) from_start.push_back(static_cast<double>(*replayed.begun));
    if (replayed.remaining && !replayed.can_leave_early)
      from_end.push_back(static_cast<double>(*replayed.remaining + 1));
    if (!replayed.begun || !replayed.remaining) continue;
    totals.push_back(static_cast<double>(*replayed.begun + *replayed.remaining));
    furthest_share =
        std::max(furthest_share, replayed.can_leave_early ? from_start.back() / totals.back() : 1);
  }
  if (!totals.empty()) {
    const auto [least, most] = std::ranges::minmax(totals);
    // An early exit that is never taken lets samples come close to the bound.
    const bool reaches_bound = furthest_share >= std::max(0.9, 1 - 5 / static_cast<double>(totals.size()));
    const bool is_representative =
        totals.size() >= fewest_positions || from_start.size() < fewest_positions ||
        (least == most && std::ranges::max(from_start) <= most && !from_positions(from_start).varies);
    if (reaches_bound && is_representative) return {mean_of(totals), most > 1.02 * least};
  }
  return from_positions(from_start.size() >= from_end.size() ? from_start : from_end);
}

}  // namespace headroom::estimates
