#pragma once

#include <cstdint>
#include <optional>

#include "analysis/views/view.hpp"
#include "analysis/views/view_result.hpp"

namespace headroom::views {

/// The most bins for columns, and for planes. Only those that get a burst take memory.
inline constexpr HistogramIndex most_bins = 1'000'000'000'000'000;

/// What automatic bins are made from.
struct Extremes {
  double lowest_non_zero = 0;
  double highest = 0;  ///< at least 0
  bool has_zero = false;

  void add(std::span<const Step> steps);
  void merge(const Extremes& other);
  void serialize(auto& archive) { archive(lowest_non_zero, highest, has_zero); }
};

struct Bins {
  double minimum = 0;
  double maximum = 0;
  double delta = 1;
  HistogramIndex count = 1;

  /// None outside [minimum, maximum].
  std::optional<HistogramIndex> of(double value) const {
    const bool is_inside = minimum <= value && value <= maximum;  // NaN is not
    if (!is_inside) return std::nullopt;
    const double place = delta > 0 ? (value - minimum) / delta : 0;
    return std::min<HistogramIndex>(count - 1, static_cast<std::int64_t>(place));
  }
  double start_of(HistogramIndex bin) const { return static_cast<double>(bin) * delta + minimum; }
};

/// `extremes` matter only if the axis is automatic. These fail if the bins have no width or are too many.
Bins column_bins(const ViewHistogram& histogram, const ViewWindow& window, const Extremes& extremes);
Bins plane_bins(const ViewHistogram& histogram, const ViewWindow& window, const Extremes& extremes);

}  // namespace headroom::views
