#include "analysis/views/timeline_bins.hpp"

#include <random>

namespace headroom {
namespace {

double time_in_bins(double place, TimeRange range, std::size_t bin_count) {
  return range.begin + (range.end - range.begin) * place / static_cast<double>(bin_count);
}

/// The first or the last step for a time outside them all.
std::size_t step_at(std::span<const Step> steps, double time) {
  const auto second = steps.begin() + 1;
  return static_cast<std::size_t>(std::ranges::upper_bound(second, steps.end() - 1, time, {}, &Step::begin) -
                                  second);
}

double mean_of_non_zero(std::span<const Step> steps, TimeRange bin) {
  double time = 0;
  double integral = 0;
  for (std::size_t index = step_at(steps, bin.begin);
       index + 1 < steps.size() && steps[index].begin < bin.end; ++index) {
    const double value = steps[index].value;
    if (value == 0 || !std::isfinite(value)) continue;
    const double length = std::min(steps[index + 1].begin, bin.end) - std::max(steps[index].begin, bin.begin);
    time += length;
    integral += value * length;
  }
  return time > 0 ? integral / time : 0;
}

}  // namespace

Reals binned_codes(std::span<const Step> steps, TimeRange range, std::size_t bin_count) {
  std::mt19937 instants;  // the standard fixes its numbers, so pictures are the same everywhere
  Reals bins(bin_count);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const double place = static_cast<double>(bin) + 0x1p-32 * static_cast<double>(instants());
    bins[bin] = steps[step_at(steps, time_in_bins(place, range, bin_count))].value;
  }
  return bins;
}

Reals binned_amounts(std::span<const Step> steps, TimeRange range, std::size_t bin_count) {
  const auto start_of = [&](std::size_t bin) {
    return time_in_bins(static_cast<double>(bin), range, bin_count);
  };
  Reals bins = binned_codes(steps, range, bin_count);
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    if (bins[bin] != 0) bins[bin] = mean_of_non_zero(steps, {start_of(bin), start_of(bin + 1)});
  }
  return bins;
}

}  // namespace headroom
