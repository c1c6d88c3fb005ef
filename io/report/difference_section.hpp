#pragma once

#include "io/report/document.hpp"

namespace headroom::report {

/// What changed against r0, beyond sampling error.
Section differences_section(const Tables& tables);

}  // namespace headroom::report
