#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::hpctoolkit {

/// The folder of a database that hpcprof has written in version 4 of its format, or that folder's meta.db.
std::unique_ptr<Importer> importer();

}  // namespace headroom::hpctoolkit
