#pragma once

#include <string>

#include "analysis/scaling/time_parts.hpp"

namespace headroom {

struct Explanation {
  /// `causes`: the parts of the time that changed, which add up to the whole change, with what changed in
  /// each. `changes`: what changed around them.
  Tables tables;
  /// The main ones, in a few sentences.
  std::string summary;
};

/// Why the runs `after` take another time than those `before`. Rows carry the name `series`.
Explanation explain_change(const std::string& series, const RunGroup& before, const RunGroup& after);

}  // namespace headroom
