#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// How many CPUs did effective work, for how long, and what the others did.
Section usage_section(const Tables& tables);
/// What each thread did over time.
Section timeline_section(const Tables& tables);

}  // namespace headroom::report
