#include "analysis/regression/drift.hpp"

#include <algorithm>

#include "analysis/statistics/robust.hpp"

namespace headroom {
namespace {

constexpr std::size_t recent_nights = 5;
constexpr std::size_t level_nights = 20;
constexpr std::size_t trend_nights = 30;
/// A machine has good weeks, and their end is no drift. So only a longer stretch lowers the starting level.
constexpr std::size_t long_stretch_nights = 40;

/// Mann and Kendall's statistic, in standard deviations: how many more pairs of values rise than fall.
double trend_z(std::span<const double> values) {
  double rises = 0;
  for (std::size_t later = 1; later < values.size(); ++later) {
    for (const double earlier : values.first(later))
      rises += (values[later] > earlier ? 1 : 0) - (values[later] < earlier ? 1 : 0);
  }
  const double count = as_real(values.size());
  return rises / std::sqrt(count * (count - 1) * (2 * count + 5) / 18);
}

}  // namespace

bool Drift::add(double cost, double limit) {
  costs_.push_back(cost);
  if (costs_.size() >= long_stretch_nights)
    lowest_level_ = std::fmin(lowest_level_, median(last(long_stretch_nights)));
  if (!is_standing()) origin_ = find_origin(limit);
  // One good night passes, but it takes most of five to end the drift.
  if (is_standing() && median(last(recent_nights)) - origin_ < limit / 2) origin_ = absent;
  return cost - origin_ >= limit / 2;
}

void Drift::restart(std::span<const double> costs) {
  const std::span<const double> kept = costs.last(std::min(costs.size(), recent_nights));
  costs_ = Reals(kept.begin(), kept.end());  // they may be our own
  lowest_level_ = origin_ = absent;
}

void Drift::accept_if_stopped() {
  if (!is_standing()) return;
  const double recent = median(last(recent_nights));
  if (recent - median(last(level_nights)) < (recent - origin_) / 5) restart(costs_);
}

std::span<const double> Drift::last(std::size_t count) const {
  return std::span(costs_).last(std::min(count, costs_.size()));
}

/// A slow spell of the machine lifts a week of nights too, but all at once. So the nights must either have
/// risen steadily, or have stayed beyond the limit for weeks.
double Drift::find_origin(double limit) const {
  constexpr double least_trend_z = 4;
  if (costs_.size() <= 2 * recent_nights) return absent;
  const auto start_from = [&](std::size_t count) {
    return std::fmin(median(std::span(costs_).first(count)), lowest_level_);
  };
  const double start = start_from(recent_nights);
  const std::span<const double> recent = last(recent_nights);
  if (median(recent) - start < limit || std::ranges::min(recent) - start < limit / 2) return absent;
  if (median(last(2 * recent_nights).first(recent_nights)) - start > limit / 2 &&
      trend_z(last(trend_nights)) > least_trend_z)
    return start;
  if (costs_.size() < long_stretch_nights) return absent;
  const double surer_start = start_from(level_nights);
  return sorted(last(level_nights))[level_nights / 4] - surer_start > limit ? surer_start : absent;
}

}  // namespace headroom
