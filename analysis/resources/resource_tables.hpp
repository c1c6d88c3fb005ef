#pragma once

#include "analysis/model/sampled_run.hpp"

namespace headroom {

/// `files`, `rank_resources`, `memory` and their metrics; nothing for a recording that measured neither files
/// nor memory. A filtered run has only memory, since sums cannot be filtered.
Tables resource_tables(const std::string& run_id, const SampledRun& run);

}  // namespace headroom
