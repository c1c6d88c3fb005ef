#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The configurations against ideal scaling, and where each loses time.
Section scaling_section(const Tables& tables);

}  // namespace headroom::report
