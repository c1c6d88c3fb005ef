#pragma once

#include <vector>

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Leaves out the columns, tables, charts and folds that hold nothing, and splits tables that are too wide.
/// If that leaves only the words about them, those go too.
void fit_blocks(std::vector<Block>& blocks);

}  // namespace headroom::report
