#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The hottest source loops, side by side.
Section loops_section(const Tables& tables);
/// For each of them its machine loops, source and instructions.
Section loop_details_section(const Tables& tables);

}  // namespace headroom::report
