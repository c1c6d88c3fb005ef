#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::caliper {

/// A .cali file, which is one run.
std::unique_ptr<Importer> importer();

}  // namespace headroom::caliper
