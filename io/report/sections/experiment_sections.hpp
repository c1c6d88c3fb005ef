#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Flags and what they lack, by compile unit.
Section compile_options_section(const Tables& tables);
/// Machine, program and settings of each run.
Section summaries_section(const Tables& tables);

}  // namespace headroom::report
