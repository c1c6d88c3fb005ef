#pragma once

#include "analysis/calls/hotspot_options.hpp"
#include "analysis/threads/sample_filter.hpp"
#include "pipeline/cli/command.hpp"

// The options of `analyze` that shape or select samples. Bad values are InputErrors.

namespace headroom {

HotspotOptions hotspot_options(const Arguments& arguments);
SampleFilter sample_filter(const Arguments& arguments);

}  // namespace headroom
