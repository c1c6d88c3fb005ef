#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The source lines and instructions of the hottest functions.
Section function_details_section(const Tables& tables);

}  // namespace headroom::report
