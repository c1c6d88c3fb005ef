#pragma once

#include "stages/stages.hpp"

namespace headroom {

/// `runs`, `summary` and `diagnostics`, and the total time of a run that has no profile.
Tables describe_run(const Run& run);

}  // namespace headroom
