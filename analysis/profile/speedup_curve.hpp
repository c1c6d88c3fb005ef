#pragma once

#include <vector>

namespace headroom {

/// Amdahl's law over many items, each of which saves a share g of the run's time.
struct SpeedupCurve {
  /// S_k = 1 / (1 - the sum of the k largest g), for k from 1 to the number of items that gain anything.
  std::vector<double> cumulated;
  double speedup = 1;
  /// The smallest k with S_k - 1 >= 0.8 (S - 1), both rounded to four decimals.
  int items_to_80_pct = 0;
};

SpeedupCurve speedup_curve(std::vector<double> gains);

}  // namespace headroom
