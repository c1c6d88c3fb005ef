#pragma once

#include "stages/stages.hpp"

namespace headroom {

/// `runs`, `summary` and `diagnostics`, and the total time of a run that has no profile.
Tables describe_run(const Run& run);

/// A stored run's tables under its new id and name, without what came from comparing it with other runs.
Tables take_over_stored(const Run& run, const Texts& comparing_tables, bool includes_source);

}  // namespace headroom
