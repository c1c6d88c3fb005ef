#pragma once

#include "io/ovni/folder.hpp"

namespace headroom::ovni {

/// Gives each loom the offset of its host from ovnisync's table, if that file exists.
void read_clock_offsets(const std::filesystem::path& path, std::vector<Loom>& looms);

}  // namespace headroom::ovni
