#include "analysis/statistics/robust.hpp"

#include <algorithm>

namespace headroom {
namespace {

/// Evenly spaced quantiles stand for a long sample, which bounds the number of pairs.
Reals thinned(std::span<const double> values) {
  constexpr std::size_t most_values = 100;
  const Reals all = sorted(values);
  const std::size_t count = std::min(all.size(), most_values);
  Reals kept;
  for (std::size_t i = 0; i < count; ++i) kept.push_back(all[(2 * i + 1) * all.size() / (2 * count)]);
  return kept;
}

}  // namespace

double median(std::span<const double> values) {
  if (values.empty()) return absent;
  Reals all(values.begin(), values.end());
  const auto middle = all.begin() + std::ssize(all) / 2;
  std::nth_element(all.begin(), middle, all.end());
  return all.size() % 2 == 1 ? *middle : (*middle + *std::max_element(all.begin(), middle)) / 2;
}

double robust_deviation(std::span<const double> deviations) {
  constexpr double normal_third_quartile = 0.6744897501960817;
  Reals sizes;
  for (const double deviation : deviations) sizes.push_back(std::abs(deviation));
  return median(sizes) / normal_third_quartile;
}

double median_shift(std::span<const double> before, std::span<const double> after) {
  const Reals earlier = thinned(before);
  Reals differences;
  for (const double later : thinned(after)) {
    for (const double value : earlier) differences.push_back(later - value);
  }
  return median(differences);
}

Reals sorted(std::span<const double> values) {
  Reals all(values.begin(), values.end());
  std::ranges::sort(all);
  return all;
}

}  // namespace headroom
