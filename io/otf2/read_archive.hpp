#pragma once

#include "io/importer/trace_importer.hpp"

namespace headroom::otf2 {

/// Whether this build has the OTF2 library.
bool has_library();

/// Collective. Without the library, it throws an InputError that says what to install.
void read_archive(const std::string& anchor, StreamDriver& driver, Measurement& into);

}  // namespace headroom::otf2
