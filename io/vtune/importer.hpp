#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::vtune {

/// A result folder, or exported reports. A table and a summary are one run if they are alone in a folder, or
/// if their names differ only in "hotspots" and "summary".
std::unique_ptr<Importer> importer();

}  // namespace headroom::vtune
