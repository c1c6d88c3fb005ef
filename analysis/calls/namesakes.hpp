#pragma once

#include <string>
#include <string_view>

#include "analysis/model/profile.hpp"

// Different functions of one module can have one name: static ones, overloads, those of anonymous namespaces.

namespace headroom {

/// A name without the suffixes that the compiler gives to clones (.constprop.0, .isra.0, .part.1, .cold).
std::string without_clone_suffixes(std::string_view name);

/// The last `parts` components of a path.
std::string path_tail(std::string_view path, std::size_t parts);

/// Gives a qualifier to each function that shares its name with another of the profile: the least of its
/// origin that tells it from those. Clones, inlined copies and the copies of a header's function are one
/// function, and get one `origin.file`. Frames take the qualifier into their name, and lose their origin.
void qualify_namesakes(Profile& profile);

}  // namespace headroom
