#pragma once

#include <string>
#include <vector>

#include "analysis/scaling/time_parts.hpp"

namespace headroom {

struct Difference {
  std::string what;
  std::string before;
  std::string after;
};

/// What differs between the first runs of two groups: compiler, flags, libraries, machine and settings. What
/// only one of them records is no difference.
std::vector<Difference> differences_around(const RunGroup& before, const RunGroup& after);

}  // namespace headroom
