#pragma once

#include <string>

#include "analysis/base/table.hpp"

namespace headroom {

/// One run in the Trace Event Format: each track of `timeline` by its main state, `intervals` as they are,
/// the CPU usage as a counter, and the call tree as nested slices whose order is not that of time.
std::string chrome_trace(const Tables& tables, const std::string& run);

}  // namespace headroom
