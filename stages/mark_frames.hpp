#pragma once

#include <set>
#include <string>
#include <vector>

#include "analysis/threads/phases.hpp"
#include "io/binary/binaries.hpp"

namespace headroom {

struct MarkedFrames {
  std::vector<FrameMarks> of_locations;
  std::set<std::string> names;  ///< of all functions there, as the tables show them; only if one is wanted
};

/// Finds the frames that bound a phase. `wanted` is a function's name as the tables show it, with or without
/// what tells it from its namesakes, or its symbol; or empty. `run` must have the functions of `named`.
MarkedFrames mark_frames(const std::string& wanted, const NamedLocations& named, const SampledRun& run,
                         Binaries& binaries);

}  // namespace headroom
