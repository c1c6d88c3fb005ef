#pragma once

#include <string>

#include "analysis/base/table.hpp"

namespace headroom {

/// The id of the run that `wanted` names, by its id or else its name. Throws an InputError if none does.
std::string find_run(const Tables& tables, const std::string& wanted);

}  // namespace headroom
