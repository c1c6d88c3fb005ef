#pragma once

#include <vector>

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Takes out of every table, also in folds, the columns after the first that have only dashes or nothing.
void remove_empty_columns(std::vector<Block>& blocks);

}  // namespace headroom::report
