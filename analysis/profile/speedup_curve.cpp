#include "analysis/profile/speedup_curve.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

namespace headroom {

SpeedupCurve speedup_curve(std::vector<double> gains) {
  std::erase_if(gains, [](double gain) { return !(gain > 0); });
  std::ranges::sort(gains, std::greater{});
  SpeedupCurve curve;
  double remaining = 1;
  for (const double gain : gains)
    curve.cumulated.push_back(curve.speedup = 1 / std::max(remaining -= gain, 0.0));

  const auto excess = [](double speedup) { return std::round((speedup - 1) * 1e4); };
  for (double reached = 1; 5 * excess(reached) < 4 * excess(curve.speedup);)
    reached = curve.cumulated[static_cast<std::size_t>(curve.items_to_80_pct++)];
  curve.items_to_80_pct = std::max(curve.items_to_80_pct, 1);
  return curve;
}

}  // namespace headroom
