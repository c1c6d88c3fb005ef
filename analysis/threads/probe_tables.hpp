#pragma once

#include "analysis/model/options.hpp"
#include "analysis/model/sampled_code.hpp"

namespace headroom {

/// Those of `waits`, `creations`, `file_calls`, `itt_tasks`, `itt_frames`, `frame_rates` and `intervals` that
/// have rows. A filtered run has only `intervals`, since sums cannot be filtered.
Tables probe_tables(const std::string& run_id, const SampledRun& run, const InspectedCode& code,
                    const HotspotOptions& options);

/// Those of `itt_tasks`, `itt_frames` and `frame_rates` that have rows.
Tables mark_tables(const std::string& run, const MarkedTimes& marked, const HotspotOptions& options);

}  // namespace headroom
