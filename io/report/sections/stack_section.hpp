#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// For each run a flame graph, the two call trees, callers and callees, and the heaviest stacks.
Section stacks_section(const Tables& tables);

}  // namespace headroom::report
