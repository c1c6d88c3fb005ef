#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::maqao {

/// The runs of a ONE View result folder in order, or the one that a folder shared/run_N holds.
std::unique_ptr<Importer> importer();

}  // namespace headroom::maqao
