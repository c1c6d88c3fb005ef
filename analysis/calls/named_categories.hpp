#pragma once

#include <vector>

#include "analysis/model/profile.hpp"

namespace headroom {

/// Classes functions that another tool has named. There are no binaries, so a module is known to define only
/// these functions.
void class_named_functions(const std::vector<CategoryRule>& rules, std::vector<FunctionPlace>& functions);

}  // namespace headroom
