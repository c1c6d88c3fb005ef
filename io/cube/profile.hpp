#pragma once

#include <filesystem>

#include "analysis/model/measurement.hpp"

namespace headroom::cube {

/// Reads a .cubex into the run's call paths and summary. A counter that is damaged is only a diagnostic.
void read_profile(const std::filesystem::path& file, Measurement& into);

}  // namespace headroom::cube
