#pragma once

#include <string>
#include <vector>

#include "analysis/model/measurement.hpp"
#include "analysis/threads/timeline.hpp"

namespace headroom {

/// Classes the frames by `rules`, adds the samples' threads, functions, call paths, lines and regions to a
/// profile that has its unit and gaps, and returns their timeline. Spinning and overhead stay as the source
/// classed them.
RunTimeline sum_up_named_samples(const std::vector<CategoryRule>& rules, Measurement& measured);

/// Those of `effective_usage` and `exported_rows` that have rows.
Tables named_sample_tables(const std::string& run, const NamedSamples& named, const Profile& profile,
                           const HotspotOptions& options);

}  // namespace headroom
