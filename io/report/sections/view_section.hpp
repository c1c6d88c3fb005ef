#pragma once

#include "io/report/render/document.hpp"

namespace headroom::report {

/// The timelines and heat maps of traces, with the runs of each view side by side.
Section views_section(const Tables& tables);

}  // namespace headroom::report
