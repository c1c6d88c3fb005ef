#pragma once

#include "analysis/base/diagnostics.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// Tells of each binary with 1% of the time in functions without names, and of each file that kept debug
/// information from functions with samples.
void judge_names(const SampledRun& run, const InspectedCode& code, Diagnostics& diagnostics);

}  // namespace headroom
