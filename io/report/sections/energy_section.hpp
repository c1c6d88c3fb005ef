#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The fastest and the most frugal run, energy to solution, EDP and GFlops/W by run, and power over time.
Section energy_section(const Tables& tables);

}  // namespace headroom::report
