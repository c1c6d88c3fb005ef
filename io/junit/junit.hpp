#pragma once

#include <string>

#include "analysis/base/table.hpp"
#include "analysis/regression/rows.hpp"

namespace headroom {

/// One test case for each row of the table `check`: a regression fails, and an unknown verdict is skipped.
std::string junit_xml(const std::vector<CheckRow>& check);

}  // namespace headroom
