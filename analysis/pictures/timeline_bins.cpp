#include "analysis/pictures/timeline_bins.hpp"

#include <unordered_map>

namespace headroom {
namespace {

/// Calls `add(value, share of the bin)` for each piece of each bin, and `close()` after the bin's last.
void for_each_piece(std::span<const Step> steps, TimeRange range, std::size_t bin_count, auto add,
                    auto close) {
  const double width = (range.end - range.begin) / static_cast<double>(bin_count);
  std::size_t index = 0;
  for (std::size_t bin = 0; bin < bin_count; ++bin) {
    const double begin = range.begin + width * static_cast<double>(bin);
    const double end = range.begin + width * static_cast<double>(bin + 1);
    for (; index + 1 < steps.size(); ++index) {
      const double length = std::min(steps[index + 1].begin, end) - std::max(steps[index].begin, begin);
      if (length > 0) add(steps[index].value, length / width);
      if (steps[index + 1].begin > end) break;
    }
    close();
  }
}

}  // namespace

Reals binned_codes(std::span<const Step> steps, TimeRange range, std::size_t bin_count) {
  Reals bins;
  std::unordered_map<double, double> bins_owed;
  double chosen = 0;
  double most_owed = -HUGE_VAL;
  const auto add = [&](double value, double share) {
    const double owed = bins_owed[value] += share;
    if (owed <= most_owed) return;
    most_owed = owed;
    chosen = value;
  };
  for_each_piece(steps, range, bin_count, add, [&] {
    bins.push_back(chosen);
    bins_owed[chosen] -= 1;
    most_owed = -HUGE_VAL;
  });
  return bins;
}

Reals binned_amounts(std::span<const Step> steps, TimeRange range, std::size_t bin_count) {
  Reals bins;
  double owed = 0;  // to the values other than 0
  double filled = 0;
  double integral = 0;
  bool has_zero = false;
  const auto add = [&](double value, double share) {
    if (value == 0 || !std::isfinite(value)) {
      has_zero = true;
      return;
    }
    filled += share;
    integral += value * share;
  };
  for_each_piece(steps, range, bin_count, add, [&] {
    owed += filled;
    const bool is_filled = filled > 0 && (owed >= 0.5 || !has_zero);
    bins.push_back(is_filled ? integral / filled : 0);
    if (is_filled) owed -= 1;
    filled = integral = 0;
    has_zero = false;
  });
  return bins;
}

}  // namespace headroom
