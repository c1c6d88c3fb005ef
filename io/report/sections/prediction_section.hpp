#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The scaling models' predictions, and how well they would have predicted the runs themselves.
Section prediction_section(const Tables& tables);

}  // namespace headroom::report
