#pragma once

#include <string>

namespace headroom {

/// With U+FFFD in place of each byte that is not UTF-8, such as a Latin-1 letter in a path or a source line.
std::string valid_utf8(std::string text);

}  // namespace headroom
