#pragma once

#include <array>

#include "analysis/scaling/time_parts.hpp"

namespace headroom {

/// The seconds of a part in two groups of runs, as in a TimePart.
struct SecondsPair {
  double before_s = 0, after_s = 0;

  double change_s() const { return after_s - before_s; }
  void add(const TimePart& part) {
    before_s += part.seconds[0];
    after_s += part.seconds[1];
  }
};

/// How far the time of a part may differ between two groups by chance.
class SamplingNoise {
 public:
  SamplingNoise(const RunGroup& before, const RunGroup& after);

  /// The standard error of the change. It is 0 for runs that were not sampled.
  double error_s(const SecondsPair& time) const;
  /// Three standard errors, as in the table `differences`, and the 3% by which equal work varies.
  double margin_s(const SecondsPair& time) const;
  /// Whether the time differs by more than the margin from `factor` times what it was.
  bool differs(const SecondsPair& time, double factor = 1) const;
  /// The same, on the side that the sign of `side` gives.
  bool lies_beyond(const SecondsPair& time, double factor, double side) const;

 private:
  std::array<double, 2> sample_s_;  ///< what one sample adds to a part of each group
};

}  // namespace headroom
