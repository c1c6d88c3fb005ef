#include "analysis/views/bins.hpp"

#include "analysis/base/error.hpp"
#include "analysis/views/statistics.hpp"

namespace headroom::views {
namespace {

constexpr std::uint32_t automatic_bin_count = 200;
constexpr double widest_range_of_codes = 10'000;

Bins bins_of_width(double minimum, double maximum, double delta) {
  if (!(delta > 0)) throw InputError("its bins have the width {}; give a Delta above 0", delta);
  double count = std::ceil((maximum - minimum) / delta);
  if (delta == 1 && minimum + count <= maximum) ++count;
  if (!(count <= most_bins)) {
    throw InputError("{} to {} in steps of {} makes more than {} bins, the limit; give a larger Delta",
                     minimum, maximum, delta, most_bins);
  }
  return {minimum, maximum, delta, static_cast<HistogramIndex>(std::max(count, 1.0))};
}

Bins bins_of_count(double minimum, double maximum, std::uint32_t count) {
  if (count == 0) throw InputError("it has no columns; give NumColumns of at least 1");
  return {minimum, maximum, (maximum - minimum) / count, count};
}

}  // namespace

void Extremes::add(std::span<const Step> steps) {
  Extremes seen = *this;
  for (const Step& step : steps) {
    if (std::isfinite(step.value)) seen.merge({step.value, step.value, step.value == 0});
  }
  *this = seen;
}

void Extremes::merge(const Extremes& other) {
  lowest_non_zero = lower_non_zero(lowest_non_zero, other.lowest_non_zero);
  highest = std::max(highest, other.highest);
  has_zero |= other.has_zero;
}

Bins column_bins(const ViewHistogram& histogram, const ViewWindow& window, const Extremes& extremes) {
  const HistogramAxis& axis = histogram.columns;
  if (!axis.is_automatic) {
    const bool is_by_count = histogram.column_count && !histogram.has_fixed_delta;
    return is_by_count ? bins_of_count(axis.minimum, axis.maximum, *histogram.column_count)
                       : bins_of_width(axis.minimum, axis.maximum, axis.delta);
  }
  const bool starts_at_zero =
      histogram.may_start_at_zero && extremes.has_zero && extremes.lowest_non_zero > 0;
  const double low = starts_at_zero ? 0 : extremes.lowest_non_zero;
  const double range = extremes.highest - low;
  const double high = extremes.highest + range * 0.05;
  if (histogram.has_fixed_delta) return bins_of_width(low, high, axis.delta);
  if (range == 0) return bins_of_width(low, high, 1);
  if (window.is_code_coloured && range <= widest_range_of_codes)
    return bins_of_width(low, std::floor(high), 1);
  return bins_of_count(low, high, automatic_bin_count);
}

Bins plane_bins(const ViewHistogram& histogram, const ViewWindow& window, const Extremes& extremes) {
  const HistogramAxis& axis = histogram.planes;
  if (!axis.is_automatic) return bins_of_width(axis.minimum, axis.maximum, axis.delta);
  const double range = extremes.highest - extremes.lowest_non_zero;
  return bins_of_width(extremes.lowest_non_zero, extremes.highest,
                       range == 0 || window.is_code_coloured ? 1 : range / automatic_bin_count);
}

}  // namespace headroom::views
