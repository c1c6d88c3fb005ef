#pragma once

#include "analysis/model/measurement.hpp"
#include "analysis/model/profile.hpp"
#include "io/maqao/one_view.hpp"

namespace headroom::maqao {

/// Gives `into` its profile, in seconds; without the summary and MAQAO's own figures.
void convert_run(const OneViewRun& run, Measurement& into);

}  // namespace headroom::maqao
