#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Cumulated speedup by the number of loops rewritten.
Section speedup_curves_section(const Tables& tables);
/// Histograms of the loops by coverage, paths and trips.
Section loop_profiles_section(const Tables& tables);

}  // namespace headroom::report
