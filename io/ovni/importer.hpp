#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::ovni {

/// A raw ovni folder is one run, and so is a trace that ovniemu wrote.
std::unique_ptr<Importer> importer();

}  // namespace headroom::ovni
