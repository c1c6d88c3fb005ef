#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// Serial and region time, the regions with the most to gain, their histograms and barriers, and the ranks.
Section openmp_section(const Tables& tables);

}  // namespace headroom::report
