#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// What changed against r0, beyond sampling error.
Section differences_section(const Tables& tables);

}  // namespace headroom::report
