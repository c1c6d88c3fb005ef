#include "analysis/openmp/region_balance.hpp"

#include <algorithm>
#include <cmath>

namespace headroom {

double imbalance_gain(const std::vector<Estimate>& thread_times) {
  if (thread_times.size() < 2) return 0;
  const auto count = static_cast<double>(thread_times.size());
  double mean = 0;
  double noise = 0;
  for (const Estimate& time : thread_times) {
    mean += time.value / count;
    noise += time.variance / count;
  }
  double squares = 0;
  for (const Estimate& time : thread_times) squares += (time.value - mean) * (time.value - mean);
  const double degrees = count - 1;
  if (squares <= noise * (degrees + 3 * std::sqrt(2 * degrees))) return 0;
  const double longest = std::ranges::max(thread_times, {}, &Estimate::value).value;
  return (longest - mean) * std::sqrt(1 - noise * degrees / squares);
}

}  // namespace headroom
