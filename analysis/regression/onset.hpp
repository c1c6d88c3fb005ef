#pragma once

#include <span>
#include <string>

#include "analysis/regression/gate.hpp"

namespace headroom {

/// The two nights between which a change came about, by their place in the series.
struct Onset {
  std::size_t last_good = 0;
  std::size_t first_bad = 0;
  bool is_drift = false;

  /// Such as "It began between A and B."
  std::string sentence(const std::string& good, const std::string& bad) const;
};

/// Of the change that the last night shows. That night must be beyond its limit.
Onset onset_of(std::span<const Judgement> judgements);

}  // namespace headroom
