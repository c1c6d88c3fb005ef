#pragma once

#include <string>

#include "analysis/model/table.hpp"

namespace headroom {

/// One test case for each row of the table `check`: a regression fails, and an unknown verdict is skipped.
std::string junit_xml(const Table& check);

}  // namespace headroom
