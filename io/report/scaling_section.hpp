#pragma once

#include "io/report/document.hpp"

namespace headroom::report {

/// Speedup against the ideal.
Section scaling_section(const Tables& tables);

}  // namespace headroom::report
