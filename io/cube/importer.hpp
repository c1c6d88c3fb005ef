#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::cube {

/// A .cubex file, or an experiment folder of Score-P or Scalasca, which is one run however many it holds.
std::unique_ptr<Importer> importer();

}  // namespace headroom::cube
