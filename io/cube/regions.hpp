#pragma once

#include "analysis/model/call_path_profile.hpp"
#include "io/cube/anchor.hpp"

namespace headroom::cube {

/// With the category that its paradigm and role give. The body of an OpenMP construct is the user's code.
CallPathProfile::Region model_region(const Region& region);

/// Score-P puts the program's name above all paths, with its path as the mangled name.
bool is_program_region(const Region& region);

}  // namespace headroom::cube
