#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::otf2 {

/// The traces of Score-P, EZTrace, APEX and others: an anchor file, or the folder that holds it.
std::unique_ptr<Importer> importer();

}  // namespace headroom::otf2
