#pragma once

#include "analysis/hotspots/sample_filter.hpp"
#include "analysis/model/hotspot_options.hpp"
#include "pipeline/command.hpp"

// The options of `analyze` that shape or select samples. Bad values are InputErrors.

namespace headroom {

HotspotOptions hotspot_options(const Arguments& arguments);
SampleFilter sample_filter(const Arguments& arguments);

}  // namespace headroom
