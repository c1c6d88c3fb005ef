#pragma once

#include <vector>

#include "analysis/base/table.hpp"

namespace headroom {

/// In values. Anything shorter is an episode, not a level.
inline constexpr std::size_t shortest_level = 5;

struct LevelChange {
  std::size_t index = 0;  ///< of the first value at the new level
  double change_pct = 0;  ///< positive if the values rose
  double before = 0;      ///< the median of the values since the previous change
  double after = 0;       ///< and of those up to the next
};

/// Where the level of a series changed, with hindsight. Values are above zero; absent ones are passed over.
/// docs/reference/nightly.md explains the method.
std::vector<LevelChange> find_level_changes(const Reals& values);

}  // namespace headroom
