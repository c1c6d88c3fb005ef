#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom {

/// Each run of an earlier store is a run.
std::unique_ptr<Importer> store_importer();

}  // namespace headroom
