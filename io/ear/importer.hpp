#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::ear {

/// Each main step in one of EAR's files, or in a folder of them, is a run; its `member` is its place among
/// all their steps. A trace from EAR's converter is one run, without a member. Files in the folder of another
/// run give that run its energy.
std::unique_ptr<Importer> importer();

}  // namespace headroom::ear
