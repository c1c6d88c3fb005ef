#pragma once

#include <memory>

#include "io/importer/importer.hpp"

namespace headroom::gpu {

/// A GPU profiler's file, or a folder of them with no other run in it, is a run of its own. It has as many
/// ranks as the files have processes. Files in the folder of another run join that.
std::unique_ptr<Importer> importer();

}  // namespace headroom::gpu
